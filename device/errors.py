"""Faults of the rig, each naming the layer that failed and its fix."""

from nirscene.pipeline.errors import NirsceneError


class RigError(NirsceneError):
    """`layer` is one of: library, numpy, permissions, camera, busy, stall, pins, filter."""

    def __init__(self, layer: str, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}.")
        self.layer = layer

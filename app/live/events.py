"""What travels on the bus. `camera` is always the name of the camera that an event is about."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from nirscene.device.captured import CapturedPair
from nirscene.device.source import Notice
from nirscene.live.region_states import overall_state, region_states, split_name
from nirscene.pipeline.result import Result

__all__ = ["CameraNotice", "Changed", "Health", "Held", "Notice", "Reading", "StateChange"]


@dataclass(frozen=True, eq=False)
class Reading:
    """One whole pair and what each model made of it."""

    camera: str
    number: int  # of this camera's pairs
    time: datetime
    pair: CapturedPair
    results: dict[str, Result]  # by model name
    withheld: dict[str, str]  # why the other models gave no result
    states: dict[str, str]  # the confirmed states, this pair included; see `region_states`
    timings_ms: dict[str, float]  # by stage
    source: str | None  # the file that the simulated rig showed

    def result_of(self, name: str) -> Result | None:
        """The result of a model, or of one `MODEL/REGION`."""
        model, region = split_name(name)
        result = self.results.get(model)
        return result.regions.get(region) if result and region else result

    def state_of(self, model: str) -> str:
        """A model's confirmed state, or those of its regions in a few words."""
        return overall_state(model, self.states)

    def as_dict(self) -> dict[str, Any]:
        """The first model's answer at the top level; with several, each under `models`."""
        models = dict.fromkeys(split_name(name)[0] for name in self.states)
        answers = {name: self._answer(name) for name in models}
        position_s = self.pair.metadata.get("position_s")
        return (
            {"time": self.time.isoformat(timespec="milliseconds"), "camera": self.camera}
            | ({} if position_s is None else {"position_s": position_s})
            | ({"path": self.source, "source": self.source} if self.source else {})
            | next(iter(answers.values()), {})
            | {"timings_ms": {stage: round(ms, 2) for stage, ms in self.timings_ms.items()}}
            | ({"models": answers} if len(answers) > 1 else {})
        )

    def _answer(self, name: str) -> dict[str, Any]:
        answer: dict[str, Any]
        if name in self.results:
            answer = self.results[name].as_dict()
        else:
            answer = {"label": None, "best": None, "confidence": 0.0, "scores": {}}
            answer |= {"registered": False, "reason": self.withheld[name], "outline": None}
        if states := region_states(name, self.states):
            answer["states"] = states
        return answer | {"model": name, "state": self.state_of(name)}


@dataclass(frozen=True)
class StateChange:
    """`reading` settled the new state. It is None when a fault or a new model changed it."""

    camera: str
    time: datetime
    model: str  # for a region, "MODEL/REGION"
    previous: str
    state: str
    reading: Reading | None = None

    def as_dict(self) -> dict[str, str]:
        time = self.time.isoformat().replace("+00:00", "Z")
        change = {"model": self.model, "previous": self.previous, "state": self.state}
        return {"time": time, "camera": self.camera} | change


@dataclass(frozen=True)
class Health:
    """The camera's condition: `layer` and `message` are those of its `RigError`.

    Two more layers are no `RigError`'s: `file` for a video that cannot be read, and `program` for
    an error that nobody expected.
    """

    camera: str
    layer: str | None = None
    message: str = ""

    @property
    def ok(self) -> bool:
        return self.layer is None


@dataclass(frozen=True)
class CameraNotice:
    """A notice has begun to apply."""

    camera: str
    notice: Notice


@dataclass(frozen=True)
class Held:
    """From `since` on, these are all the states that one loop vouches for. The journal hears it."""

    loop: object  # tells the loops apart, even if a camera is renamed
    since: float | datetime  # on `uptime_s`; in recordings, the true time
    states: dict[str, str]  # empty while the loop is not looking
    before: dict[str, str]  # the states that it had last
    reading: Reading | None  # the pair that led to them, if one did
    fault: str  # the camera's, if it has one


@dataclass(frozen=True)
class Changed:
    """Something that the status shows has changed, and no other event says so."""

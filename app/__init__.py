"""Scene recognition from colour plus near-infrared.

    nirscene.train("photos/").save("garden.nirscene")
    nirscene.load("garden.nirscene").classify(rgb, nir).label

This file runs on every import of any part of the package, so it loads its names lazily.
"""

# ruff: noqa: F405
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nirscene.api import *  # noqa: F403

# Nothing leaves the device. Both libraries report home unless told otherwise before their import,
# and this runs before any other part of nirscene, in training's child processes too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Alignment", "Described", "Explanation", "InputError", "Model", "ModelError", "NirsceneError",
    "Result", "SettingsError", "ask", "load", "read_pair", "register", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nirscene' has no attribute {name!r}")
    return getattr(import_module("nirscene.api"), name)


def __dir__() -> list[str]:
    return __all__

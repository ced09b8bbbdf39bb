"""Scene recognition from colour plus near-infrared.

    nirscene.train("photos/").save("garden.nirscene")
    nirscene.load("garden.nirscene").classify(rgb, nir).label

This file runs on every import of any part of the package, so it loads its names lazily.
"""

# ruff: noqa: F405
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nirscene.api import *  # noqa: F403

__all__ = [
    "Alignment", "Described", "Explanation", "InputError", "Model", "ModelError", "NirsceneError",
    "Result", "SettingsError", "load", "read_pair", "register", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nirscene' has no attribute {name!r}")
    return getattr(import_module("nirscene.api"), name)


def __dir__() -> list[str]:
    return __all__

"""Which names a recogniser and its classes may have."""

from collections.abc import Iterable

from nirscene.live.steady import CAMERA_FAULT, TOO_DARK, UNKNOWN
from nirscene.mqtt.messages import topic_level
from nirscene.offline.dataset import check_class_name
from nirscene.offline.pairing import fold_name
from nirscene.pipeline.errors import InputError
from nirscene.store.errors import ConflictError


def check_state_name(name: str) -> None:
    """A class is reported as a state, so it must not read as one of the others."""
    if fold_name(name) in (UNKNOWN, TOO_DARK, CAMERA_FAULT):
        raise InputError(f"{name!r} cannot be a class: it is a state of every recogniser")
    if name in ("None", "unavailable"):
        raise InputError(f"{name!r} cannot be a class: Home Assistant reads it as having no state")


def new_class_name(name: str, taken: Iterable[str]) -> str:
    name = check_class_name(name)
    check_state_name(name)
    if fold_name(name) in map(fold_name, taken):
        raise ConflictError(f"There is already a class called {name!r}")
    return name


def new_recogniser_name(name: str, taken: Iterable[str]) -> str:
    name = check_class_name(name)
    for other in taken:
        if topic_level(name) == topic_level(other):
            raise ConflictError(f"There is already a recogniser called {other!r}")
    return name

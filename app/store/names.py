"""Which names a camera, a recogniser and its classes may have."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import chain, count

from nirscene.offline.band_names import fold_name
from nirscene.offline.dataset import check_class_name
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.states import NOT_CLASSES
from nirscene.store.errors import ConflictError

_NUMBERED_CHARACTERS = 24  # of up to four bytes each, so that a number still fits in a name


def topic_level(name: str) -> str:
    """`name` in the characters that an MQTT discovery topic allows; a hash replaces the rest."""
    spaced = name.casefold().replace(" ", "_")
    level = re.sub(r"[^a-z0-9_-]", "", unicodedata.normalize("NFKD", spaced))
    if level == spaced:
        return level
    return f"{level}-{hashlib.sha256(ascii(spaced).encode()).hexdigest()[:6]}".lstrip("-")


def camera_key(name: str, taken: Collection[str]) -> str:
    """What a new camera is known by for good: as a file, to its recognisers and in MQTT."""
    level = topic_level(check_class_name(name))
    return next(
        key for key in chain([level], (f"{level}-{n}" for n in count(2))) if key not in taken
    )


def check_state_name(name: str) -> None:
    """A class is reported as a state, so it must not read as one of the other states."""
    if fold_name(name) in NOT_CLASSES:
        raise InputError(f"{name!r} cannot be a class: it is a state of every recogniser")
    if name in ("None", "unavailable"):
        raise InputError(f"{name!r} cannot be a class: Home Assistant reads it as having no state")


def new_class_name(name: str, taken: Iterable[str]) -> str:
    """The name as it will be stored, or an error that says why a class cannot have it."""
    name = check_class_name(name)
    check_state_name(name)
    if fold_name(name) in map(fold_name, taken):
        raise ConflictError(f"There is already a class called {name!r}")
    return name


def new_recogniser_name(name: str, taken: Iterable[str]) -> str:
    """The same for a recogniser. Two names clash if they would share an MQTT topic."""
    name = check_class_name(name)
    for other in taken:
        if topic_level(name) == topic_level(other):
            raise ConflictError(f"There is already a recogniser called {other!r}")
    return name


def free_recogniser_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or if that is taken, `name 2`, `name 3` and so on."""
    name, levels = check_class_name(name), set(map(topic_level, taken))
    if topic_level(name) not in levels:
        return name
    numbered = (f"{name[:_NUMBERED_CHARACTERS]} {number}" for number in count(2))
    return next(other for other in numbered if topic_level(other) not in levels)

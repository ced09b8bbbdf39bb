"""Which readers a model needs, and which examples each of them may learn from.

The light must never be what tells two classes apart. If only "shut" was taught at night, a reader
that learned from those pictures would call every night "shut".
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from nirscene.offline.training.examples import Examples
from nirscene.pipeline.arrays import Indices, Mask
from nirscene.pipeline.light import measure_light
from nirscene.pipeline.manifest import LightKind, ReaderName

# The lights in which each reader has something to see. The first is the one that it is for.
_LIGHTS_OF_PAIRS: dict[ReaderName, tuple[LightKind, ...]] = {
    "all": ("both",),
    "visible": ("visible", "both"),
    "mono": ("nir", "both"),
}
_LIGHTS_OF_COLOUR: dict[ReaderName, tuple[LightKind, ...]] = {
    "all": ("visible",),
    "mono": ("grey", "visible"),
}
IN_WORDS: dict[LightKind, str] = {
    "both": "with both bands lit, as in daylight",
    "visible": "in visible light alone",
    "nir": "under the IR lamp",
    "grey": "in grey, as a camera gives at night",
}


@dataclass(frozen=True)
class ReaderPlan:
    """What one reader is to be trained on."""

    reader: ReaderName
    examples: Indices
    # Some class has no example in this reader's light, so the reader may learn the light itself.
    # It then answers only for a view that is like an example in every part.
    strict: bool
    unlabelled: tuple[int, ...] = ()  # those of `Examples.unlabelled` that it will answer for


@dataclass(frozen=True)
class ModelPlan:
    """Every reader's plan, the main one first, and the reader that answers in each light."""

    plans: tuple[ReaderPlan, ...]
    readers: dict[LightKind, ReaderName]
    notes: tuple[str, ...]


def plan_readers(examples: Examples) -> ModelPlan:
    """A reader for each band or set of bands that is lit in some example."""
    table = _LIGHTS_OF_PAIRS if examples.has_nir else _LIGHTS_OF_COLOUR
    blank = np.array([not item.light.signals for item in examples.items])
    lights = np.array([item.light.lighting for item in examples.items])
    if blank.all():
        lights, blank = np.full(len(lights), table["all"][0]), ~blank
    plans, notes = [], []
    for reader, usable_lights in table.items():
        usable = np.isin(lights, usable_lights) & ~blank
        if usable.any():
            in_own_light = usable & (lights == usable_lights[0])
            plan, lacking = _plan_reader(reader, examples.labels, usable, in_own_light, blank)
            plans.append(plan)
            if lacking:
                names = ", ".join(examples.classes[label] for label in lacking)
                notes.append(_note(names, usable_lights[0], plan.strict))
    # A light without a reader of its own goes to the first that can see in it.
    readers = {table[plan.reader][0]: plan.reader for plan in plans}
    for plan in plans:
        for light in table[plan.reader]:
            readers.setdefault(light, plan.reader)
    answering = [readers.get(measure_light(view).lighting) for view in examples.unlabelled]
    for number, plan in enumerate(plans):
        own = tuple(index for index, name in enumerate(answering) if name == plan.reader)
        plans[number] = replace(plan, unlabelled=own)
    return ModelPlan(tuple(plans), readers, tuple(notes))


def _plan_reader(
    reader: ReaderName, labels: Indices, usable: Mask, in_own_light: Mask, blank: Mask
) -> tuple[ReaderPlan, list[int]]:
    """The plan, and the classes that lack the reader's own light though others have it."""

    def without(chosen: Mask) -> list[int]:
        """Classes that are always blank look the same in any light, so they lack none."""
        return sorted(_classes(labels[~blank]) - _classes(labels[chosen]))

    lacking = without(in_own_light) if in_own_light.any() else without(usable)
    borrowed = usable & ~in_own_light
    if lacking and not without(borrowed):
        # Every class was seen in another light, so the uneven examples can be left out.
        chosen = _with_blank(borrowed, blank, labels)
        return ReaderPlan(reader, chosen, strict=False), lacking
    # A class that has nothing for this reader is taught as it is, dark band and all.
    taught = usable | np.isin(labels, without(usable))
    chosen = _with_blank(taught, blank, labels)
    return ReaderPlan(reader, chosen, strict=bool(lacking)), lacking


def _with_blank(chosen: Mask, blank: Mask, labels: Indices) -> Indices:
    """The chosen and the blank examples, and all those of any class left with fewer than two."""
    chosen = chosen | blank
    return np.flatnonzero(chosen | (np.bincount(labels, chosen)[labels] < 2))


def _classes(labels: Iterable[int]) -> set[int]:
    return set(map(int, labels))


def _note(names: str, light: LightKind, strict: bool) -> str:
    meanwhile = (
        "only pictures that are very like an example are named in that light"
        if strict
        else "the other classes' examples in that light are not used"
    )
    return f"There are no examples of {names} {IN_WORDS[light]}. Until you add some, {meanwhile}."

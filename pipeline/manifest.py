"""What a model file says about itself."""

from typing import Literal, Self

from pydantic import Field, model_validator

from nirscene.pipeline.settings import Settings
from nirscene.pipeline.validation import Strict

FORMAT_VERSION = 1
MAX_CLASSES = 1000

Lighting = Literal["both", "visible", "nir"]  # the exposures that have light


class Confusion(Strict):
    actual: str
    taken_for: str
    count: int


class Summary(Strict):
    """How training went."""

    examples: dict[str, int]
    accuracy: float | None = None  # cross-validated, of `best`; None if nothing could be held out
    answered: float | None = None
    confusions: tuple[Confusion, ...] = ()  # most frequent first
    notes: tuple[str, ...] = ()  # advice for the person training


class Manifest(Strict):
    format_version: Literal[1] = 1
    classes: tuple[str, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    bands: Literal["rgb", "rgb+nir"]
    lightings: tuple[Lighting, ...] = ("both", "visible", "nir")  # met in training
    settings: Settings
    summary: Summary

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        return self

"""What a model file says about itself."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from nirscene.pipeline.settings import Region, Settings
from nirscene.pipeline.validation import Strict

FORMAT_VERSION = 3
MAX_CLASSES = 1000

# Which exposures of a pair have light. A camera without NIR gives "visible", or "grey" when its
# picture has no colour, as an IP camera's has not under its own lamp.
LightKind = Literal["both", "visible", "nir", "grey"]
# What a reader sees: all bands, the colour picture alone, or one band (NIR, or else luminance).
ReaderName = Literal["all", "visible", "mono"]
BandName = Literal["visible", "nir"]


class Confusion(Strict):
    """How often held-out examples of one class were taken for another."""

    actual: str
    taken_for: str
    count: int


class HeldOutExample(Strict):
    """What the model made of one example while it was left out of training."""

    index: int  # among all examples, which are sorted by class and then by path
    actual: str  # its class
    file: str  # the name of its visible image, without any folder
    best: str
    confidence: float
    answered: bool  # False where the answer was "unknown"


class ClassReport(Strict):
    """How one class's examples fared while they were held out. Shares run from 0 to 1."""

    accuracy: float  # the share for which it was the best class
    named: float  # the share that got its name, and not another's or "unknown"
    needs_more: bool  # more examples of it are the best way to improve the model
    # Its accuracy on the pairs with both bands lit: as they are, and from their colour alone.
    with_nir: float | None = None
    without_nir: float | None = None


class Summary(Strict):
    """How training went."""

    examples: dict[str, int]
    # Cross-validated, of `best`, with every class counting the same. None if nothing was held out.
    accuracy: float | None = None
    answered: float | None = None  # the share of held-out examples that were not "unknown"
    by_class: dict[str, ClassReport] = Field(default_factory=dict)  # from format 3
    confusions: tuple[Confusion, ...] = ()  # most frequent first
    notes: tuple[str, ...] = ()  # advice for the person training
    suggested_region: Region | None = None  # where the classes differ, if that is one small part
    held_out: tuple[HeldOutExample, ...] = ()  # mistakes first; a large set lists only some


class PlainClass(Strict):
    """A class whose examples show nothing, such as a shut door or dense fog."""

    name: str
    blind: bool  # black, white or noise, as against an evenly lit surface
    darkest: float  # the range of highlight levels that it may be given for, from 0 to 255
    brightest: float


class Manifest(Strict):
    """The `manifest.json` of a model file."""

    format_version: Literal[1, 2, 3] = 3
    classes: tuple[str, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    bands: Literal["rgb", "rgb+nir"]
    lightings: tuple[LightKind, ...] = ("both", "visible", "nir")  # met in training
    # The reader for each kind of light; the first is the main one. Any other light is unfamiliar.
    readers: dict[LightKind, ReaderName] = Field(min_length=1)
    telling_bands: tuple[BandName, ...]  # the bands in which every change of class can be seen
    plain_classes: tuple[PlainClass, ...] = ()
    credit: str | None = None  # who made the pretrained network inside, and its licence
    settings: Settings
    summary: Summary

    @property
    def answers_without_nir(self) -> bool:
        """Whether it works on a colour camera. A format-1 or keypoint model of pairs does not."""
        has_reader = self.readers.get("visible") == "visible" or self.settings.head == "unusual"
        return self.bands == "rgb" or has_reader

    def reader_in(self, light: LightKind) -> ReaderName | None:
        """None for an unfamiliar light. To a model of pairs, a grey night picture is like NIR."""
        return self.readers.get(light) or (self.readers.get("nir") if light == "grey" else None)

    @model_validator(mode="before")
    @classmethod
    def _single_reader_by_default(cls, values: Any) -> Any:
        """Format 1 and the keypoint presets have one reader, for the lights that they met."""
        if not isinstance(values, dict) or "readers" in values:
            return values
        met: Iterable[LightKind] = values.get("lightings", ("both", "visible", "nir"))
        lights = ("visible", "grey") if values.get("bands") == "rgb" else tuple(met)
        band = "nir" if lights == ("nir",) else "visible"
        return {**values, "readers": dict.fromkeys(lights, "all"), "telling_bands": (band,)}

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        return self

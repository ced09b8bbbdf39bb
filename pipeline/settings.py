"""Every setting of a model. A preset is a named choice of them."""

import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from nirscene.pipeline.errors import SettingsError
from nirscene.pipeline.heads.registry import HEADS, EncoderName
from nirscene.pipeline.validation import Strict

DEFAULT_PRESET = "fused"
DEFAULT_NETWORK = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
MAX_REGIONS = 64
MAX_REGION_NAME_CHARACTERS = 40

Fraction = Annotated[float, Field(ge=0, le=1)]
if TYPE_CHECKING:  # mypy cannot read a Literal that is made at run time; pydantic can
    HeadName = str
else:
    HeadName = Literal[tuple(HEADS)]
ColourSpace = Literal[
    "l", "li", "rgb", "rgbi", "opp", "nopp", "lrg", "pca1", "pca2", "pca3", "pca4", "rnd"
]


class Region(Strict):
    """A rectangle in fractions of the visible frame, so that it holds at any resolution."""

    left: Fraction = 0
    top: Fraction = 0
    right: Fraction = 1
    bottom: Fraction = 1

    @model_validator(mode="before")
    @classmethod
    def _refuse_pixels_and_lists(cls, values: Any) -> Any:
        if not isinstance(values, Mapping | Region):
            raise ValueError("give left, top, right and bottom by name, as fractions from 0 to 1")
        return values

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.left >= self.right or self.top >= self.bottom:
            raise ValueError("left must be less than right, and top less than bottom")
        return self


def region_name(name: object) -> str:
    """A region's name as it is kept. A `ValueError` says why it cannot be one."""
    text = unicodedata.normalize("NFC", str(name)).strip()
    if not 0 < len(text) <= MAX_REGION_NAME_CHARACTERS:
        raise ValueError(f"a region's name needs 1 to {MAX_REGION_NAME_CHARACTERS} characters")
    if any(c in "/\\" or unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in text):
        raise ValueError(f"the name {text!r} cannot hold a slash or a control character")
    return text


class ColourSettings(Strict):
    """How R, G, B and NIR become the bands that are described."""

    space: ColourSpace = "pca4"  # without NIR, pca4 is pca3
    constancy: bool = False  # grey world: scale R, G and B to one mean
    level_exposure: bool = True  # lift a dim exposure; silence one that is only noise


class DenseSettings(Strict):
    """For the `dense` sampler."""

    side_px: int = Field(192, ge=96, le=512)  # the view has this many pixels, squared
    levels: int = Field(3, ge=2, le=4)
    attention: Literal["tree", "grid", "random", "all"] = "tree"


class FisherSettings(Strict):
    """For the `fisher` and `fused` heads: the vocabularies of descriptors and of band levels."""

    dimensions: int = Field(56, ge=8, le=128)
    gaussians: int = Field(48, ge=2, le=128)
    level_dimensions: int = Field(32, ge=4, le=64)
    level_gaussians: int = Field(32, ge=2, le=64)


class KeypointSettings(Strict):
    """For the `keypoints` sampler."""

    side_px: int = Field(384, ge=96, le=1600)  # the view has this many pixels, squared
    most: int = Field(800, ge=20, le=10000)  # the strongest are kept
    min_contrast: float = Field(0.004, ge=0.0005, le=0.2)  # of a band that runs from 0 to 1
    band: Literal["luminance", "nir", "first"] = "luminance"  # first: of the colour space
    pooling: Literal["mean", "median", "max"] | None = None  # of the bands; None concatenates
    chroma_scale: float = Field(1, ge=1, le=4)  # of the bands after the first
    chroma_weight: float = Field(1, gt=0, le=1)
    root: bool = False  # square roots of gradients and histograms: hard shadows count for less
    spread: bool = False  # prefer keypoints in parts of the view that have few
    dimensions: int | None = Field(128, ge=8, le=512)  # after PCA; None keeps them all
    attend_bits: float | None = Field(None, gt=0, le=16)  # Θ for a keypoint's predicted entropy
    attended_share: float = Field(1, gt=0, le=1)  # at most, of each view's keypoints


class VoteSettings(Strict):
    """For the `votes` head."""

    radius: float | None = Field(None, gt=0, le=4)  # ε; None derives it from the training data
    store_bits: float | None = Field(None, ge=0, le=16)  # Θ for storing a training descriptor
    stored_share: float = Field(0.29, gt=0, le=1)  # at most, of each class's descriptors
    background_entropy: Fraction = 0.9  # of the most possible; a flatter posterior is unknown


class GeometrySettings(Strict):
    """For the `geometry` head."""

    landmarks: int = Field(430, ge=20, le=4000)  # kept for each side of an object
    min_score: float = Field(6, ge=1, le=1000)  # of the matches that agree; less is unknown


class NetworkSettings(Strict):
    """For the `network` encoder."""

    # A timm model on Hugging Face, or a local ONNX file.
    name: str = Field(DEFAULT_NETWORK, min_length=1)
    folder: str | None = None  # holds the default network's model.safetensors, if not the hub
    side_px: int = Field(176, ge=32, le=512)
    # What a local file expects of R, G and B from 0 to 1. A timm model brings its own.
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)
    cascade: bool = True  # stored by formats 1 and 2, whose models may skip their network


class UnusualSettings(Strict):
    """For the `unusual` head."""

    sensitivity: float = Field(1, ge=0.25, le=4)  # the limit that training found is divided by it
    stay_s: float = Field(30, ge=0, le=86400)  # live: how long a thing must stay to be reported
    learn: bool = True  # live: whether a recogniser goes on learning by itself


class Settings(Strict):
    """All of a model's settings. docs/settings.md and docs/places.md explain each key."""

    preset: str = "scene"
    seed: int = Field(0, ge=0, lt=2**32)
    roi: Region | None = None
    # Named parts of the frame that share the classes and examples, and each get an answer.
    regions: dict[str, Region] = Field(default_factory=dict)
    steady: bool = True  # follow a knocked camera, if the examples show one view
    bands: Literal["auto", "rgb"] = "auto"  # auto: with NIR if the dataset has it
    bit_depth: int | None = Field(None, ge=8, le=16)  # of the data in 16-bit images
    nir_bit_depth: int | None = Field(None, ge=8, le=16)  # where NIR differs from `bit_depth`
    # The MSIFT paper's rule: register by keypoints, and refuse a fit with fewer matches.
    min_registration_matches: int | None = Field(None, ge=3, le=2000)
    colour: ColourSettings = ColourSettings()
    sampler: Literal["dense", "keypoints", "whole"] = "dense"
    head: HeadName = "fisher"
    encoders: tuple[EncoderName, ...] | None = Field(None, min_length=1)  # None: the head's own
    min_odds: float = Field(2.5, ge=1, le=1000)  # of an answer against the runner-up
    dense: DenseSettings = DenseSettings()
    fisher: FisherSettings = FisherSettings()
    network: NetworkSettings = NetworkSettings()
    keypoints: KeypointSettings = KeypointSettings()
    votes: VoteSettings = VoteSettings()
    geometry: GeometrySettings = GeometrySettings()
    unusual: UnusualSettings = UnusualSettings()

    def __hash__(self) -> int:
        """Caches are keyed by settings, and pydantic cannot hash the mapping of `regions`."""
        return hash(tuple(value for name, value in self if name != "regions"))

    @property
    def watched(self) -> list[Region]:
        """The parts of the frame that are looked at: the regions, `roi`, or the whole frame."""
        return list(self.regions.values()) or [self.roi or Region()]

    @field_validator("regions", mode="before")
    @classmethod
    def _check_region_names(cls, regions: Any) -> Any:
        if not isinstance(regions, Mapping):
            return {} if regions is None else regions
        if len(regions) > MAX_REGIONS:
            raise ValueError(f"there are {len(regions)}; the limit is {MAX_REGIONS}")
        names = [region_name(name) for name in regions]
        folded = [name.casefold() for name in names]
        if twice := [name for name in names if folded.count(name.casefold()) > 1]:
            raise ValueError(f"two regions are called {twice[0]!r}")
        return dict(zip(names, regions.values(), strict=True))

    @property
    def encoder_names(self) -> tuple[EncoderName, ...]:
        """What the head reads. The heads that match keypoints have no encoders."""
        own = HEADS[self.head].encoders
        return own and (self.encoders or own)

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        if self.roi and self.regions:
            raise ValueError("give either 'roi' or 'regions', not both")
        if HEADS[self.head].needs_keypoints and self.sampler != "keypoints":
            raise ValueError(f"the {self.head} head needs 'sampler: keypoints'")
        if (self.head == "unusual") != (self.sampler == "whole"):
            raise ValueError("the unusual head needs 'sampler: whole', and no other head takes it")
        if self.head == "unusual" and self.encoder_names != ("network",):
            raise ValueError("the unusual head reads the network alone; leave 'encoders' out")
        return self


PRESETS: dict[str, dict[str, Any]] = {
    # Each one's odds keep its wrong labels under 5% on the suite of docs/figures.md.
    "fused": {
        "head": "fused",
        "min_odds": 3.1,
        # Beside the network, larger vocabularies cost time and gain nothing.
        "fisher": {
            "dimensions": 40,
            "gaussians": 24,
            "level_dimensions": 16,
            "level_gaussians": 16,
        },
    },
    "scene": {"min_odds": 4.0},
    "unusual": {"sampler": "whole", "head": "unusual", "colour": {"space": "l"}},
    "place": {
        "sampler": "keypoints",
        "head": "geometry",
        "keypoints": {
            "side_px": 416,
            "band": "first",
            "chroma_scale": 2,
            "chroma_weight": 0.5,
            "root": True,
            "spread": True,
            "dimensions": 40,
            "attended_share": 0.9,
        },
    },
    "msift-paper": {
        "sampler": "keypoints",
        "head": "nbnn",
        "min_registration_matches": 50,
        "colour": {"level_exposure": False},
        "keypoints": {"side_px": 554, "most": 800, "dimensions": 128},
    },
    "isift-paper": {
        "sampler": "keypoints",
        "head": "votes",
        "bands": "rgb",
        "colour": {"space": "l", "level_exposure": False},
        "keypoints": {"side_px": 448, "dimensions": 40, "attend_bits": 1.8, "attended_share": 0.39},
        "votes": {"radius": 0.45, "store_bits": 1.8},
    },
}


def resolve_settings(
    preset: str | None = None, overrides: Mapping[str, Any] | None = None, source: str = "settings"
) -> Settings:
    """A preset with `overrides` on top. `preset` wins over a preset named among them."""
    overrides = overrides or {}
    name = preset or overrides.get("preset") or DEFAULT_PRESET
    if not isinstance(name, str) or name not in PRESETS:
        raise SettingsError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return Settings.parse({**_merge(PRESETS[name], overrides), "preset": name}, source)


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping | None) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value or {}) if nested else value
    return merged

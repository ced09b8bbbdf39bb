"""What each head's trainer hands back."""

from dataclasses import dataclass, field

from nirscene.pipeline.manifest import BandName, LightKind, ReaderName
from nirscene.pipeline.settings import Region
from nirscene.pipeline.stages import Decision
from nirscene.pipeline.weights import Weights


@dataclass(frozen=True)
class TrainedHead:
    """A head's weights, and what the model's manifest should say of them."""

    weights: Weights  # everything that the model needs, the colour transform included
    # By example: the head's decision while it was left out. None if the head holds nothing out.
    held_out: dict[int, Decision] | None
    readers: dict[LightKind, ReaderName] = field(default_factory=dict)  # empty: a single reader
    telling_bands: tuple[BandName, ...] = ()
    suggested_region: Region | None = None
    # By example: the decision from its colour half alone, for those with both bands lit.
    held_out_without_nir: dict[int, Decision] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # those that it can answer with, if not just the examples'

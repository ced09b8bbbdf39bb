"""What each head's trainer hands back."""

from dataclasses import dataclass

from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.weights import Weights


@dataclass(frozen=True)
class HeldOut:
    """How examples fared when they were left out of training."""

    examples: Indices  # (M,) those that could be left out
    best: Indices  # (M,) the top class
    answered: Indices  # (M,) bool: not "unknown"


@dataclass(frozen=True)
class Fitted:
    weights: Weights  # everything that the model needs, the colour transform included
    held_out: HeldOut | None

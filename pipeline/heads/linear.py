"""A linear classifier over a view's blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats, softmax
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.heads.blocks import Block, Blocks
from nirscene.pipeline.weights import Weights


@dataclass(frozen=True)
class BlockWeights:
    """One block's part in the classifier."""

    coefficients: Floats  # (classes, L)
    typical: Floats  # (L,) the training mean: evidence is what a view has beyond this
    scale: Floats  # (L,) or (1,): what training multiplied the block by, to give it its share

    @classmethod
    def read(cls, weights: Weights) -> Self:
        coefficients, typical = weights.rows("coefficients"), weights.rows("typical").ravel()
        scale = weights.array("scale", (None,))
        if coefficients.shape[1] != len(typical) or len(scale) not in (1, len(typical)):
            raise ModelError("the classifier's arrays do not fit together")
        return cls(coefficients, typical, scale)

    def as_weights(self) -> Weights:
        return (
            Weights.of_rows("coefficients", self.coefficients)
            | Weights.of_rows("typical", self.typical[None])
            | Weights({"scale": self.scale.astype(np.float16)})
        )


@dataclass(frozen=True)
class LinearClassifier:
    """logits = bias + Σ coefficients · (block − typical), calibrated on held-out examples."""

    blocks: dict[Block, BlockWeights]
    bias: Floats  # (classes,)

    @classmethod
    def read(cls, weights: Weights) -> Self:
        parts = {block: weights.part(block) for block in Block}
        blocks = {block: BlockWeights.read(part) for block, part in parts.items() if part.arrays}
        bias = weights.array("bias", (None,))
        if not blocks or any(len(own.coefficients) != len(bias) for own in blocks.values()):
            raise ModelError("the classifier's arrays do not fit together")
        return cls(blocks, bias)

    def as_weights(self) -> Weights:
        weights = Weights({"bias": self.bias.astype(np.float32)})
        for block, own in self.blocks.items():
            weights |= own.as_weights().as_part(block)
        return weights

    @cached_property
    def _logits_at_zero(self) -> Floats:
        offsets = (
            own.coefficients.astype(np.float64) * own.typical for own in self.blocks.values()
        )
        return np.asarray(self.bias - sum(offset.sum(axis=1) for offset in offsets))

    def probabilities(self, blocks: Blocks) -> Floats:
        self._check(blocks)
        logits = self._logits_at_zero.copy()
        for block, own in self.blocks.items():
            # Not `@`, which may wake a thread on every core.
            logits += np.einsum("cl,l->c", own.coefficients, blocks[block])
        return softmax(logits)

    def contrasts(self, answer: int, runner_up: int) -> Blocks:
        """What each value of each block adds to the log odds of `answer` over `runner_up`."""
        return {
            block: own.coefficients[answer] - own.coefficients[runner_up]
            for block, own in self.blocks.items()
        }

    def vector(self, blocks: Blocks) -> Floats:
        """The blocks end to end as training scaled them, so that distances mean something."""
        self._check(blocks)
        return np.concatenate(
            [(blocks[block] - own.typical) * own.scale for block, own in self.blocks.items()]
        )

    def _check(self, blocks: Blocks) -> None:
        for block, own in self.blocks.items():
            if block not in blocks or blocks[block].shape != own.typical.shape:
                raise ModelError("the classifier does not match its encoder")

"""The usual looks of a view, and how far each place of a new one is from all of them.

As in the MSIFT paper's classifier, each place is compared with its nearest neighbour, so one
picture may account for a shadow and another for the puddle beside it. Three squared distances are
multiplied, and their cube root says how new the place is:

- fine: to the nearest stored place within one step, which lets leaves wave;
- coarse: to the same place, along the directions that things move it and light does not;
- whole: of the view's peaks, which tell whether it holds a feature that no usual view had.

Light tends to raise one of them, and a thing raises all three. A small thing hardly moves the
peaks, so a second measure is how far the first two stand out from their upper quartile over the
view. A change in NIR alone moves neither, so each place's ratio of NIR to colour is a third. The
constants were chosen on the data of docs/figures.md. Stored limits depend on them, so changing
one needs a new model format.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self, cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats, Indices, unit_rows
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.unusual.looks import Look, most_varied, stacked, unstacked
from nirscene.pipeline.weights import Weights

MAX_LOOKS = 48  # for each kind of light
_TOP_TILES = 6  # whose mean novelty is the view's
_NIR_LIMIT_STOPS = 1.3  # shade takes up to a stop from the ratio; a leaf has three over plastic
_NIR_SPREADS = 5  # more is allowed when the whole view differs, as when an IR lamp joins the dusk
_NEW_LIGHT_STOPS = 1.0  # darker than every stored look
# What only pokes in at the edge, such as the next space's car, counts for less.
_ALONG_SIDE = np.interp(np.arange(TILES), (0, 2, TILES - 3, TILES - 1), (0.4, 1, 1, 0.4))
_TILE_WEIGHTS = np.outer(_ALONG_SIDE, _ALONG_SIDE).astype(np.float32)


def overall(novelty: Floats) -> float:
    """A whole view's novelty, from that of its (TILES, TILES) tiles."""
    return float(np.sort(novelty, axis=None)[-_TOP_TILES:].mean())


@dataclass(frozen=True)
class Memory:
    """One reader's part of the model file."""

    looks: Look  # stacked, oldest first
    projection: Floats  # (C', D) from the network's last features to `Look.coarse`
    limits: Floats  # (2,) for `measures`: what a change of light seldom exceeds
    sensitivity: float = 1  # from the settings, so not stored here

    @classmethod
    def read(cls, weights: Weights, sensitivity: float) -> Self:
        fine, coarse = weights.rows("usual_fine", 4), weights.rows("usual_coarse", 4)
        peaks, count = weights.rows("usual_peaks"), len(fine)
        limits = weights.array("usual_limits", (2,))
        if not (0 < count == len(coarse) == len(peaks) <= MAX_LOOKS and limits.min() > 0):
            raise ModelError("the stored usual views do not fit together")
        looks = Look(
            unit_rows(fine),
            coarse,
            unit_rows(peaks),
            weights.array("usual_nir_stops", (count, TILES, TILES)),
            weights.array("usual_level_stops", (count,)),
        )
        projection = weights.array("usual_projection", (peaks.shape[1], coarse.shape[3]))
        return cls(looks, projection, limits, sensitivity)

    def as_weights(self) -> Weights:
        plain = {
            "usual_nir_stops": self.looks.nir_stops.astype(np.float16),
            "usual_level_stops": self.looks.level_stops.astype(np.float16),
            "usual_projection": self.projection.astype(np.float16),
            "usual_limits": self.limits,
        }
        return (
            Weights(plain)
            | Weights.of_rows("usual_fine", self.looks.fine)
            | Weights.of_rows("usual_coarse", self.looks.coarse)
            | Weights.of_rows("usual_peaks", self.looks.peaks)
        )

    def holding(self, looks: Sequence[Look]) -> Self:
        """The same measures and limits with these looks, or the most varied of them."""
        return replace(self, looks=stacked([looks[i] for i in most_varied(looks, MAX_LOOKS)]))

    def with_looks(self, looks: Sequence[Look]) -> Self:
        """With these looks as well as its own."""
        return self.holding([*unstacked(self.looks), *looks])

    def novelty(self, look: Look) -> Floats:
        """(TILES, TILES), where 1 is the limit."""
        seen = (self.measures(look) / self.limits[:, None, None]).max(axis=0)
        if look.nir_stops.any():
            seen = np.maximum(seen, _TILE_WEIGHTS * self._novelty_in_nir(look))
        return np.asarray(self.sensitivity * seen)

    def measures(self, look: Look) -> Floats:
        """(2, TILES, TILES) how new each tile is, and how far it stands out."""
        own, (height, width, channels) = self.looks, look.fine.shape
        if (look.fine.shape, look.coarse.shape) != (own.fine.shape[1:], own.coarse.shape[1:]):
            raise ModelError("the stored usual views do not match the network")
        # Each stored place meets the nine new ones around it, and each of those keeps its best.
        around, nearest = _neighbours(height, width), np.full(height * width, -1, np.float32)
        cosines = look.fine.reshape(-1, channels)[around] @ self._fine_by_place
        np.maximum.at(nearest, around.ravel(), cosines.max(axis=2).ravel())
        fine = np.maximum(2 - 2 * nearest.reshape(height, width), 0)
        steps = own.coarse - look.coarse
        both = _as_tiles(fine) * _as_tiles(np.einsum("nhwd,nhwd->nhw", steps, steps).min(axis=0))
        whole, local = max(2 - 2 * (own.peaks @ look.peaks).max(), 0), np.sqrt(both)
        standing_out = local - np.sort(local, axis=None)[3 * local.size // 4]
        return np.asarray(_TILE_WEIGHTS * np.array([np.cbrt(both * whole), standing_out]))

    def knows_light_of(self, look: Look) -> bool:
        """Whether it holds a look that is about as dark, or darker."""
        return bool(look.level_stops > self.looks.level_stops.min() - _NEW_LIGHT_STOPS)

    def _novelty_in_nir(self, look: Look) -> Floats:
        """A rig exposes each band by itself, so the step that most tiles share says nothing.

        That is the middle of the third of the steps that lie closest together. Their median would
        fall between the two groups when half of the view has changed.
        """
        steps, third = self.looks.nir_stops - look.nir_stops, TILES**2 // 3
        ordered = np.sort(steps.reshape(len(steps), -1))
        low, high = ordered[:, :-third], ordered[:, third:]
        shared = np.take_along_axis(low + high, (high - low).argmin(axis=1)[:, None], 1) / 2
        stops = np.abs(steps - shared[..., None]).min(axis=0)
        limit = _NIR_LIMIT_STOPS + _NIR_SPREADS * np.sort(stops, axis=None)[third]
        return np.asarray((stops / limit) ** 2)

    @cached_property
    def _fine_by_place(self) -> Floats:
        """(places, C, looks), so that one product serves a place in every look."""
        fine = self.looks.fine
        return np.ascontiguousarray(np.moveaxis(fine.reshape(len(fine), -1, fine.shape[3]), 0, -1))


@cache
def _neighbours(height: int, width: int) -> Indices:
    """(places, 9) each place and those around it, counted along the rows."""
    places = np.pad(np.arange(height * width).reshape(height, width), 1, "edge")
    return np.lib.stride_tricks.sliding_window_view(places, (3, 3)).reshape(-1, 9)


def _as_tiles(places: Floats) -> Floats:
    return cast(Floats, cv2.resize(places, (TILES, TILES)))

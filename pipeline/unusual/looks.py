"""How one view looks, place by place, in terms that light changes little."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from nirscene.pipeline.arrays import Bytes, Floats, unit_rows
from nirscene.pipeline.pair import as_grey
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.view import View

_GAMMA = 2.2  # about that of sRGB
_NOISE_LEVEL = 16  # grey levels, added so that a black place has a steady ratio


@dataclass(frozen=True)
class Look:
    """One view. Several are held as one, with another axis in front of each array."""

    fine: Floats  # (h, w, C) the network's first map, each place of length one
    coarse: Floats  # (h', w', D) its last map likewise, then projected; see `Memory.projection`
    peaks: Floats  # (C',) the most that any place has of each of the last map's features
    nir_stops: Floats  # (TILES, TILES) how much brighter in NIR than in colour; 0 without NIR
    level_stops: Floats  # () how bright the view is; 0 is white


def look_of(view: View, maps: Sequence[Floats], projection: Floats | None = None) -> Look:
    """`maps` are the network's outputs for the view, each (C, h, w)."""
    fine, coarse = (np.ascontiguousarray(maps[index].transpose(1, 2, 0)) for index in (0, -1))
    peaks = unit_rows(coarse.max(axis=(0, 1)))
    coarse = unit_rows(coarse)
    grey = _tile_stops(as_grey(view.rgb))
    return Look(
        unit_rows(fine),
        coarse if projection is None else np.tensordot(coarse, projection, 1),
        peaks,
        np.zeros_like(grey) if view.nir is None else _tile_stops(view.nir) - grey,
        np.sort(grey, axis=None)[9 * grey.size // 10],  # even a black car leaves some tiles bright
    )


def stacked(looks: Sequence[Look]) -> Look:
    """Several looks as one."""
    return Look(*map(np.stack, zip(*(vars(look).values() for look in looks), strict=True)))


def unstacked(looks: Look) -> list[Look]:
    """The inverse of `stacked`."""
    return [Look(*arrays) for arrays in zip(*vars(looks).values(), strict=True)]


def most_varied(looks: Sequence[Look], count: int) -> list[int]:
    """Which `count` looks to keep, in order. Of the two that are most alike, the earlier goes."""
    if len(looks) <= count:
        return list(range(len(looks)))
    apart = _apart([look.fine for look in looks]) * _apart([look.coarse for look in looks])
    # Views that are alike to the network may still differ in NIR.
    apart *= 1 + _apart([look.nir_stops - look.nir_stops.mean() for look in looks])
    apart[np.tril_indices(len(looks))] = np.inf
    kept = np.ones(len(looks), bool)
    for _ in range(len(looks) - count):
        earlier = apart.argmin() // len(looks)
        kept[earlier], apart[earlier], apart[:, earlier] = False, np.inf, np.inf
    return [int(index) for index in np.flatnonzero(kept)]


def _apart(arrays: Sequence[Floats]) -> Floats:
    """(N, N) squared distances."""
    rows = np.reshape(arrays, (len(arrays), -1))
    products = rows @ rows.T
    return np.asarray(
        np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 0)
    )


def _tile_stops(grey: Bytes) -> Floats:
    tiles = cv2.resize(grey, (TILES, TILES), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(_GAMMA * np.log2((tiles + _NOISE_LEVEL) / (255 + _NOISE_LEVEL)))

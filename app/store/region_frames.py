"""The whole frames that a recogniser of regions keeps, for its model to be steadied by.

Its examples are cut-outs, which show nothing of how the camera points. The regions fit the newest
frame, so frames are numbered and not dated: a Pi's clock may run backwards.
"""

from pathlib import Path

from nirscene.offline.images import encode_image
from nirscene.offline.pairing import PairFiles, find_pairs
from nirscene.offline.region_tables import FRAMES
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.view import fit_within, shrink
from nirscene.store.stored import halves_of

KEPT_FRAMES = 24
_KEPT_PX = 640  # the long side; steadying works at half of this


def kept_frames(folder: Path) -> list[PairFiles]:
    """The frames in a recogniser's folder, oldest first."""
    found = find_pairs([folder / FRAMES])
    return sorted(f for f in found if isinstance(f, PairFiles) and f.visible.name[:6].isdecimal())


def keep_frame(folder: Path, pair: Pair, *, alone: bool = False) -> None:
    """Add a frame, and drop the oldest of too many. `alone` drops all the others."""
    earlier, (height, width) = kept_frames(folder), pair.rgb.shape[:2]
    number = int(earlier[-1].visible.name[:6]) + 1 if earlier else 1
    size = fit_within(width, height, min(_KEPT_PX, max(width, height)))
    (folder / FRAMES).mkdir(exist_ok=True)
    for band, half in ("nir", pair.nir), ("rgb", pair.rgb):  # without its colour half it is ignored
        if half is not None:
            path = folder / FRAMES / f"{number:06}_{band}.jpg"
            write_atomically(path, encode_image(shrink(half, size), ".jpg"))
    for files in earlier if alone else earlier[: 1 - KEPT_FRAMES]:
        for path in halves_of(files):
            path.unlink()

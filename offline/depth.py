"""Find how many bits of a dataset's 16-bit files are used.

One dark 12-bit picture looks like a bright 10-bit one, so the depth is judged on all of them.
"""

from collections.abc import Sequence
from contextlib import suppress

from nirscene.offline.images import read_if_deep
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import depth_holding
from nirscene.pipeline.settings import Settings


def settle_depths(pairs: Sequence[PairFiles], settings: Settings) -> Settings:
    """`settings` with one depth for each band that has 16-bit files. Stated depths are kept."""
    if settings.bit_depth:  # a stated `bit_depth` holds for both bands
        return settings
    visible_peaks, nir_peaks = [], []
    for files in pairs:
        with suppress(InputError):  # whoever reads the pair reports a damaged file
            if visible := read_if_deep(files.visible):
                visible_peaks.append(int(visible.pixels.max()))
            if files.nir and files.nir != files.visible:
                if nir := read_if_deep(files.nir):
                    nir_peaks.append(int(nir.pixels.max()))
            elif visible and visible.fourth_band is not None:
                nir_peaks.append(int(visible.fourth_band.max()))
    depths = {
        "bit_depth": _depth_of(visible_peaks),
        "nir_bit_depth": settings.nir_bit_depth or _depth_of(nir_peaks),
    }
    return settings.model_copy(update=depths)


def _depth_of(peaks: list[int]) -> int | None:
    return depth_holding(max(peaks)) if peaks else None

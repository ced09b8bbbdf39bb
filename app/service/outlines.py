"""The outline of what is unusual, on the pictures that the journal and MQTT show."""

from collections.abc import Sequence

import numpy as np

from nirscene.live.events import Reading
from nirscene.offline.reports.overlays import draw_outline
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.pair import as_rgb
from nirscene.pipeline.states import UNUSUAL

Outline = Sequence[Sequence[float]]  # (x, y) in fractions of the frame


def outline_in(reading: Reading, name: str) -> Outline | None:
    """Around what the recogniser of that name finds unusual, if anything; ready for JSON."""
    result = reading.results.get(name)
    if not (result and result.label == UNUSUAL and result.outline):
        return None
    height, width = reading.pair.rgb.shape[:2]
    return [(round(x / width, 4), round(y / height, 4)) for x, y in result.outline]


def outlined(picture: Bytes, outline: Outline | None) -> Bytes:
    """A copy of a grey or colour picture of the whole frame, with the outline drawn on it."""
    if not outline:
        return picture
    coloured = as_rgb(picture) if picture.ndim == 2 else picture.copy()
    return draw_outline(coloured, np.multiply(outline, picture.shape[1::-1]))

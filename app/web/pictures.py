"""JPEGs for the page. Each is made when first asked for, and never written to disk."""

from threading import Lock
from typing import Literal, NamedTuple

from nirscene.live.events import Reading
from nirscene.offline.images import encode_image, memory_limit, read_pair
from nirscene.offline.pairing import PairFiles
from nirscene.offline.reports.overlays import (
    attention_overlay,
    entropy_overlay,
    evidence_picture,
    false_colour,
)
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.model import Model
from nirscene.pipeline.view import fit_within, make_view, shrink
from nirscene.service.memory import give_back
from nirscene.store.errors import MissingError

LiveView = Literal["visible", "nir", "false-colour", "evidence", "attention", "entropy"]
StoredView = Literal["visible", "nir", "lit", "thumbnail"]  # "lit" is visible, unless that is dark
OVERLAYS = {
    "evidence": evidence_picture,
    "attention": attention_overlay,
    "entropy": entropy_overlay,
}
_THUMBNAIL_PX = 240
_VIEW_PX = 480  # a large JPEG is decoded at a smaller size, with a short side of at least this


class NamedModel(NamedTuple):
    """A live model, and the name of its recogniser."""

    name: str
    model: Model


class LivePictures:
    """However many people watch, each view of the latest pair is encoded once."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._number = 0
        self._made: dict[tuple[LiveView, NamedModel | None], bytes] = {}

    def jpeg(self, reading: Reading, view: LiveView, recogniser: NamedModel | None) -> bytes:
        """`recogniser` draws the view if that is one of `OVERLAYS`, and is otherwise None."""
        with self._lock:
            if reading.number != self._number:
                self._number, self._made = reading.number, {}
            if (key := (view, recogniser)) not in self._made:
                self._made[key] = encode_image(_draw(reading, view, recogniser), ".jpg")
            return self._made[key]


def stored_jpeg(files: PairFiles, view: StoredView) -> bytes:
    with memory_limit():  # a picture that was copied in or restored may be of any size
        jpeg = encode_image(_read(files, view), ".jpg")
        give_back()
    return jpeg


def _read(files: PairFiles, view: StoredView) -> Bytes:
    path = files.nir if view == "nir" else files.visible
    if path is None:
        raise MissingError("This example has no NIR half")
    image = read_pair(PairFiles(path), short_side_px=_VIEW_PX).rgb
    if view in ("lit", "thumbnail") and files.nir and not image.any():
        image = read_pair(PairFiles(files.nir), short_side_px=_VIEW_PX).rgb
    if view == "thumbnail":
        image = shrink(image, fit_within(image.shape[1], image.shape[0], _THUMBNAIL_PX))
    return image


def _draw(reading: Reading, view: LiveView, recogniser: NamedModel | None) -> Bytes:
    pair = reading.pair
    if recogniser:
        result = reading.results.get(recogniser.name)
        explanation = recogniser.model.explain_pair(
            pair.pixels, register=pair.alignment, last_pose=result.pose if result else None
        )
        return OVERLAYS[view](explanation)
    if view == "visible":
        return pair.rgb
    if pair.nir is None:
        raise MissingError("This camera gives colour only")
    if view == "nir":
        return pair.nir
    aligned = make_view(pair.pixels, pair.matrix, None, lambda width, height: (width, height))
    assert aligned.nir is not None
    return false_colour(aligned.rgb, aligned.nir)

"""JPEGs for the page. Each is made when first asked for, and never written to disk."""

from threading import Lock
from typing import Literal
from weakref import WeakKeyDictionary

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
from nirscene.pipeline.view import fit_within, make_view, shrink
from nirscene.service.outlines import Outline, outlined
from nirscene.service.outlook import LiveModel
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
_one_at_a_time = Lock()  # a page asks for dozens of thumbnails at once


class LivePictures:
    """However many people watch, each view of a camera's latest pair is encoded once."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._made: WeakKeyDictionary[Reading, dict[tuple[object, ...], bytes]] = (
            WeakKeyDictionary()
        )

    def jpeg(
        self, reading: Reading, view: LiveView, drawer: LiveModel | None, region: str | None = None
    ) -> bytes:
        """`drawer` draws the view if that is one of `OVERLAYS`, and is otherwise None."""
        key = (view, drawer.name, drawer.model, region) if drawer else (view,)
        with self._lock:
            made = self._made.setdefault(reading, {})
            if key not in made:
                made[key] = encode_image(_draw(reading, view, drawer, region), ".jpg")
            return made[key]


def stored_jpeg(files: PairFiles, view: StoredView, outline: Outline | None = None) -> bytes:
    with _one_at_a_time, memory_limit():  # a picture that was copied in may be of any size
        return encode_image(outlined(_read(files, view), outline), ".jpg")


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


def _draw(
    reading: Reading, view: LiveView, recogniser: LiveModel | None, region: str | None
) -> Bytes:
    pair = reading.pair
    if recogniser:
        result = reading.results.get(recogniser.name)
        explanation = recogniser.model.explain_pair(
            pair.pixels,
            register=pair.alignment,
            last_pose=result.pose if result else None,
            region=region,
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

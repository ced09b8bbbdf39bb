"""Choose which live pairs are worth a person's look."""

import time
from collections import deque
from collections.abc import Callable
from typing import cast

import cv2
import numpy as np

from nirscene.live.events import Reading
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.result import Result
from nirscene.pipeline.view import make_view
from nirscene.service.cut_outs import cut_out
from nirscene.store.collection import AnyPair
from nirscene.store.places import INBOX
from nirscene.store.recogniser import Recogniser
from nirscene.store.stored import Review

INBOX_PAIRS = 200
PAIRS_PER_HOUR = 12  # a busy view must not wear the card out
SURE_CONFIDENCE = 0.8
_NO_LABEL_HELPS = ("no signal", "different scenes", "moved")
_CELLS = 12  # a view is compared with others as this many cells each way
_SAME_LEVELS = 24  # of 255: two pairs are near-duplicates if no cell of any band differs more
_SAME_GAIN = 1.3  # exposure and white balance may drift by this much besides


class Inbox:
    """One recogniser's inbox. `now_s` is a clock that never jumps."""

    def __init__(self, recogniser: Recogniser, now_s: Callable[[], float] = time.monotonic) -> None:
        self._recogniser, self._collection, self._now_s = recogniser, recogniser.collection, now_s
        self._kept_s: deque[float] = deque(maxlen=PAIRS_PER_HOUR)
        # Outlives the pairs, so that a view just labelled or deleted does not come straight back.
        self._seen: deque[Bytes] = deque(self._waiting().values(), maxlen=2 * INBOX_PAIRS)

    def settle(self, example: AnyPair) -> None:
        """Erase a new example's near-duplicates from the inbox, and keep later ones out."""
        self._seen.append(cells := self._cells(example))
        waiting = self._waiting()
        self._collection.discard(key for key in waiting if _is_among(cells, waiting[key][None]))

    def offer(self, reading: Reading) -> bool:
        """Keep the pair, or one region's cut-out, if it is worth a look. True if one was kept."""
        pair, result = reading.pair, reading.results.get(self._recogniser.name)
        if pair.too_dark or pair.fault or (result is None and self._recogniser.shelf.model):
            return False
        notes = {"captured": True} | pair.notes
        if not self._recogniser.has_regions:
            return self.consider(pair, result, notes)
        answers = result.regions.items() if result else ()
        return any(
            self.consider(cut_out(pair, one.box, one.pose), one, notes | {"region": name})
            for name, one in sorted(answers, key=lambda item: item[1].confidence)
            if _is_doubtful(one)
        )

    def consider(self, pair: AnyPair, result: Result | None, notes: dict[str, object]) -> bool:
        """Keep a view that is new, if the model is unsure of it or there is no model yet."""
        if result and not _is_doubtful(result):
            return False
        if len(self._kept_s) == PAIRS_PER_HOUR and self._now_s() - self._kept_s[0] < 3600:
            return False
        cells = self._cells(pair)
        if self._seen and _is_among(cells, np.stack(self._seen)):
            return False
        # Pairs that a person put here have no review, and are never pushed out.
        waiting = {p.id: p.review for p in self._collection.pairs(INBOX) if p.review}
        review = Review(
            number=1 + max((review.number for review in waiting.values()), default=0),
            cells=cells.tobytes().hex(),
            best=result.best if result else None,
            confidence=result.confidence if result else None,
            reason=result.reason if result else None,
        )
        self._collection.add(pair, INBOX, notes | {"review": review.model_dump()})
        self._collection.discard(list(waiting)[::-1][INBOX_PAIRS - 1 :])
        self._seen.append(cells)
        self._kept_s.append(self._now_s())
        return True

    def _waiting(self) -> dict[str, Bytes]:
        """The cells of each pair in the inbox, by its id."""
        cells = {p.id: p.review.cells for p in self._collection.pairs(INBOX) if p.review}
        return {
            key: np.frombuffer(bytes.fromhex(text), np.uint8).reshape(-1, 4)
            for key, text in cells.items()
            if len(text) == 2 * 4 * _CELLS**2
        }

    def _cells(self, pair: AnyPair) -> Bytes:
        """(cells, 4) R G B NIR of the region. NIR is zero from a camera that has none."""
        roi = self._recogniser.settings.roi
        view = make_view(Pair(pair.rgb, pair.nir), None, roi, lambda *_: (4 * _CELLS, 4 * _CELLS))
        bands = np.dstack([view.rgb, 0 * view.rgb[..., 0] if view.nir is None else view.nir])
        cells = cv2.resize(bands, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        return cast(Bytes, cells).reshape(-1, 4)


def _is_doubtful(result: Result) -> bool:
    if result.reason in _NO_LABEL_HELPS:
        return False
    return result.label is None or result.confidence < SURE_CONFIDENCE


def _is_among(cells: Bytes, seen: Bytes) -> bool:
    """`cells` is (cells, bands), and `seen` a stack of such."""
    gains = (cells.mean(axis=0) + 1) / (seen.mean(axis=1, keepdims=True) + 1)
    levelled = seen * np.clip(gains, 1 / _SAME_GAIN, _SAME_GAIN)
    return bool(np.abs(levelled - cells).max(axis=(1, 2)).min() <= _SAME_LEVELS)

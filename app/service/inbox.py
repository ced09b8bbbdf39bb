"""Choose which live pairs are worth a person's look."""

import time
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from nirscene.device.bands import CapturedPair
from nirscene.live.events import Reading
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.view import make_view
from nirscene.store.collection import INBOX, StoredPair
from nirscene.store.recogniser import Recogniser

INBOX_PAIRS = 200
PAIRS_PER_HOUR = 12  # a busy view must not wear the card out
SURE_CONFIDENCE = 0.8
_CELLS = 12
_SAME_LEVELS = 24  # of 255: two pairs are near-duplicates if no cell of any band differs more
_SAME_GAIN = 1.3  # exposure and white balance may drift by this much besides


class Inbox:
    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._kept_s: deque[float] = deque(maxlen=PAIRS_PER_HOUR)
        # Outlives the pairs, so that a view just labelled or deleted does not come straight back.
        self._seen: deque[Bytes] = deque(maxlen=2 * INBOX_PAIRS)
        self._seen.extend(cells for _, cells in self._waiting())

    def settle(self, pair: CapturedPair) -> None:
        """`pair` has become an example, so its near-duplicates need no review."""
        self._seen.append(cells := self._cells(pair))
        collection = self._recogniser.collection
        with collection.lock:
            for waiting, theirs in self._waiting():
                if _is_among(cells, theirs[None]):
                    collection.erase(waiting)

    def offer(self, reading: Reading) -> bool:
        """Keep the pair if it is new, and the model is unsure of it or there is no model yet."""
        pair, result = reading.pair, reading.results.get(self._recogniser.name)
        if pair.too_dark or pair.verdict.fault:
            return False
        if result is None:
            if self._recogniser.shelf.model:
                return False
        elif result.reason in ("no signal", "different scenes") or (
            result.label is not None and result.confidence >= SURE_CONFIDENCE
        ):
            return False
        if len(self._kept_s) == PAIRS_PER_HOUR and time.monotonic() - self._kept_s[0] < 3600:
            return False
        cells = self._cells(pair)
        if self._seen and _is_among(cells, np.stack(self._seen)):
            return False
        review: dict[str, object] = {"cells": cells.tobytes().hex()}
        if result:
            review |= {"best": result.best, "confidence": result.confidence}
            review |= {"reason": result.reason}
        collection = self._recogniser.collection
        collection.add(replace(pair, metadata=pair.metadata | {"review": review}), INBOX)
        collection.trim(INBOX, INBOX_PAIRS)
        self._seen.append(cells)
        self._kept_s.append(time.monotonic())
        return True

    def _waiting(self) -> list[tuple[StoredPair, Bytes]]:
        return [
            (pair, np.frombuffer(bytes.fromhex(pair.review["cells"]), np.uint8).reshape(-1, 4))
            for pair in self._recogniser.collection.pairs(INBOX)
            if "cells" in pair.review
        ]

    def _cells(self, pair: CapturedPair) -> Bytes:
        roi = self._recogniser.settings.roi
        view = make_view(Pair(pair.rgb, pair.nir), None, roi, lambda *_: (4 * _CELLS, 4 * _CELLS))
        assert view.nir is not None
        bands = np.dstack([view.rgb, view.nir])
        return cv2.resize(bands, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 4)


def _is_among(cells: Bytes, seen: Bytes) -> bool:
    """`cells` is (cells, bands), and `seen` a stack of such."""
    gains = (cells.mean(axis=0) + 1) / (seen.mean(axis=1, keepdims=True) + 1)
    levelled = seen * np.clip(gains, 1 / _SAME_GAIN, _SAME_GAIN)
    return bool(np.abs(levelled - cells).max(axis=(1, 2)).min() <= _SAME_LEVELS)

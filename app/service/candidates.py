"""The views that questions are chosen from, each as a vector, read on a thread of their own."""

import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from threading import Lock, Thread
from typing import NamedTuple

from nirscene.device.captured import CapturedPair
from nirscene.live.failures import Failures
from nirscene.offline.images import memory_limit, read_for
from nirscene.offline.pairing import Problem
from nirscene.offline.questions import MOST_VIEWS, Fingerprinter
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.moments import Moment
from nirscene.offline.recordings.samples import shares_of
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import align
from nirscene.service.cut_outs import cut_out
from nirscene.service.memory import give_back
from nirscene.store.places import INBOX
from nirscene.store.recogniser import Recogniser
from nirscene.store.stored import StoredPair, digest, read_notes

MOST_EXAMPLES = 100  # of each class, the newest
_VECTORS_BETWEEN_TRIMS = 32
ORIGIN = "origin"  # in an example's notes: the id of the recorded view that it was made from


class StoredView(NamedTuple):
    """A pair in the inbox or among the examples."""

    vector: Floats | None  # None if it cannot be read
    origin: str | None


@dataclass(frozen=True, slots=True)
class RecordedView:
    """A picture or frame of the recordings, or one region of it."""

    moment: Moment
    region: str | None
    vector: Floats


class Candidates:
    """One recogniser's views, under its settings at the start. Safe from any thread."""

    def __init__(
        self, recogniser: Recogniser, recordings: Sequence[Recording], failures: Failures
    ) -> None:
        self._recogniser, self._failures, self.settings = recogniser, failures, recogniser.settings
        # What a recogniser of regions stores are cut-outs, each of which is looked at whole.
        self._whole = self.settings.model_copy(update={"regions": {}})
        has_nothing_to_cut = recogniser.has_regions and not self.settings.regions
        frames = 0 if has_nothing_to_cut else MOST_VIEWS // max(1, len(self.settings.regions))
        self._shares = shares_of(recordings, frames)
        random.Random(0).shuffle(self._shares)  # so that the first few hundred show the whole span
        self._unread = self._read_recordings()
        self._stored: dict[str, StoredView] = {}  # by the pair's id
        self._recorded: dict[str, RecordedView] = {}
        self._fingerprinter: Fingerprinter | None = None
        self._vectors_made = count(1)
        self._lock = Lock()
        self._thread: Thread | None = None
        self._closed = False
        self.files, self.files_read = len(self._shares), 0
        self.problems: list[Problem] = []

    @property
    def is_reading(self) -> bool:
        return self._thread is not None

    @property
    def has_all_stored(self) -> bool:
        return not self._missing()

    def stored(self) -> dict[str, StoredView]:
        with self._lock:
            return dict(self._stored)

    def recorded(self) -> dict[str, RecordedView]:
        with self._lock:
            return dict(self._recorded)

    def remember(self, pair_id: str, view: StoredView) -> None:
        """Spare a new example from being read again."""
        with self._lock:
            self._stored[pair_id] = view

    def catch_up(self) -> None:
        """Start on whatever has not been read, unless that is under way."""
        with self._lock:
            if not self._thread and (self.files_read < self.files or self._missing()):
                self._thread = Thread(target=self._work, name="questions", daemon=True)
                self._thread.start()

    def close(self) -> None:
        """The thread ends after the view that it is at."""
        self._closed = True

    def _work(self) -> None:
        with self._failures.containing("Reading pictures for questions"):
            self._read_all()
        self._thread = None

    def _read_all(self) -> None:
        self._fingerprinter = self._fingerprinter or Fingerprinter(self._whole)
        edits = None
        while not self._closed:
            if edits != self._recogniser.collection.edits:
                edits = self._recogniser.collection.edits
                self._read_stored()
            elif next(self._unread, None) is None:
                self.files_read = self.files
                return

    def _wanted(self) -> list[StoredPair]:
        collection = self._recogniser.collection
        examples = (pairs[-MOST_EXAMPLES:] for pairs in collection.examples().values())
        return [*(pair for pairs in examples for pair in pairs), *collection.pairs(INBOX)]

    def _missing(self) -> list[StoredPair]:
        return [pair for pair in self._wanted() if pair.id not in self._stored]

    def _read_stored(self) -> None:
        with self._lock:
            wanted = {pair.id for pair in self._wanted()}
            self._stored = {key: view for key, view in self._stored.items() if key in wanted}
        for pair in self._missing():
            if self._closed:
                return
            try:
                with memory_limit():  # a picture that was copied in may be of any size
                    vector = self._vector_of(read_for(pair.files, self._whole))
            except InputError:
                if not pair.files.visible.exists():
                    continue  # it was moved meanwhile
                vector = None
            origin = read_notes(pair.files).get(ORIGIN)
            self.remember(pair.id, StoredView(vector, origin if isinstance(origin, str) else None))

    def _read_recordings(self) -> Iterator[bool]:
        """Reads one more pair at each step."""
        for share in self._shares:
            for entry in share.read(self.settings):
                if isinstance(entry, Problem):
                    self.problems.append(entry)
                else:
                    self._keep(*entry)
                yield True
            self.files_read += 1

    def _keep(self, moment: Moment, pair: Pair) -> None:
        regions = self.settings.regions
        captured = as_captured(pair) if regions else None
        for region in regions or (None,):
            try:
                seen = cut_out(captured, regions[region], None) if captured and region else pair
                view = RecordedView(moment, region, self._vector_of(seen))
            except InputError as error:  # such as a region too small for this picture
                self.problems.append(Problem(moment.path, str(error)))
                return
            with self._lock:
                self._recorded[_id_of(moment, region)] = view

    def _vector_of(self, pair: Pair) -> Floats:
        assert self._fingerprinter is not None
        # The vectors that are kept split the freed pictures' memory into holes too small to reuse.
        if next(self._vectors_made) % _VECTORS_BETWEEN_TRIMS == 0:
            give_back()
        return self._fingerprinter.of(pair)


def as_captured(pair: Pair) -> CapturedPair:
    return CapturedPair(pair.rgb, pair.nir, alignment=pair.nir is not None and align(pair))


def _id_of(moment: Moment, region: str | None) -> str:
    """The same in every session, so that nothing is asked twice."""
    path = os.path.abspath(moment.path)  # noqa: PTH100 (keeps links)
    return digest(os.fsencode(f"{path}\0{moment.position_s}\0{region}"))

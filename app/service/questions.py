"""Ask about the views that would teach a recogniser most, and file each answer as an example."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from threading import RLock
from typing import Literal, NamedTuple

import numpy as np

from nirscene.offline.images import memory_limit, read_pair
from nirscene.offline.questions import Estimate, choose_questions, estimate, guess
from nirscene.offline.recordings.moments import Moment
from nirscene.offline.recordings.thumbnails import thumbnail
from nirscene.offline.recordings.wording import place_in_words
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.describer import enough_px
from nirscene.pipeline.pair import Pair
from nirscene.service.candidates import ORIGIN, Candidates, RecordedView, StoredView, as_captured
from nirscene.service.cut_outs import cut_out
from nirscene.service.service import Service
from nirscene.store.errors import ConflictError, DuplicateError, MissingError
from nirscene.store.places import INBOX, TRASH, label_of
from nirscene.store.recogniser import Recogniser
from nirscene.store.stored import StoredPair
from nirscene.store.unlabelled import FRAME_SHORT_SIDE_PX, notes_on, refuse_video_without_nir

FIRST_PICTURES, QUESTIONS_AT_A_TIME = 6, 5
_ENOUGH_VIEWS, _ENOUGH_WAITING_S = 400, 2.0  # before the first question; reading then goes on
_SHOWN_PX = 800

Stage = Literal["name", "ask"]


@dataclass(frozen=True)
class Question:
    """One view whose class is wanted."""

    id: str
    time: datetime | None
    source: str  # in words: the file, or the inbox
    region: str | None


class _Step(NamedTuple):
    """An answer or a skip, with what it takes to undo it."""

    batch: list[str]  # as it was before
    key: str
    example: str | None = None  # the id of the pair that was filed
    label: str | None = None
    guessed: str | None = None  # before the answer was known
    new_classes: tuple[str, ...] = ()  # the id of the class that the answer made, if any


class Questions:
    """One recogniser's questions, from its inbox and any recordings. Safe from any thread."""

    def __init__(self, service: Service, recogniser: Recogniser) -> None:
        self._service, self.recogniser = service, recogniser
        self.candidates = Candidates(recogniser, service.recordings, service.events.failures)
        self._lock = RLock()
        self._batch: list[str] = []
        self._guesses: dict[str, str] = {}  # for the batch
        self._steps: list[_Step] = []
        self._skipped: set[str] = set()
        self._began_s = time.monotonic()
        self._frame = lru_cache(FIRST_PICTURES)(self._read_frame)  # shown first, and then filed

    @property
    def stage(self) -> Stage:
        """It takes two classes to be in doubt between them."""
        return "ask" if len(set(self.recogniser.collection.labels().values())) > 1 else "name"

    @property
    def answered(self) -> int:
        return sum(step.label is not None for step in self._steps)

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def open_questions(self) -> list[Question]:
        """What is left of the present few, or else the next few. None while it is still reading."""
        with self._lock:
            self.candidates.catch_up()
            waiting = self._waiting()
            self._batch = [
                key for key in self._batch if key in waiting and key not in self._skipped
            ]
            if not self._batch and self._has_read_enough():
                self._choose_among(waiting)
            return [self._question(key, waiting[key]) for key in self._batch]

    def waiting(self) -> int:
        """How many views could still be asked about."""
        with self._lock:
            return len(self._waiting().keys() - self._skipped)

    def estimate(self) -> Estimate | None:
        """None until an answer has been guessed at."""
        with self._lock:
            outcomes = [(s.guessed, s.label) for s in self._steps if s.guessed and s.label]
        return estimate(outcomes) if outcomes else None

    def picture(self, key: str) -> bytes:
        """A JPEG of what the question is about, with a frame around any region."""
        view, settings = self._find(key), self.candidates.settings
        if isinstance(view, StoredPair):
            with memory_limit():
                pair = read_pair(view.files, short_side_px=_SHOWN_PX * 3 // 4)
            return thumbnail(pair, settings.roi, long_side_px=_SHOWN_PX)
        region = settings.regions[view.region] if view.region else settings.roi
        return thumbnail(self._frame(view.moment), region, long_side_px=_SHOWN_PX)

    def answer(self, key: str, label: str) -> None:
        """File the view as an example of `label`, which may be a new class."""
        collection, label = self.recogniser.collection, label.strip()
        with self._lock:
            view, classes_before = self._find(key), set(collection.class_ids.values())

            def file(_: Recogniser) -> str:
                with collection.adding_classes([label]) as places:
                    if isinstance(view, StoredPair):
                        collection.move({key: places[label]})
                        return key
                    example = self._add(key, view, places[label])
                self.candidates.remember(example.id, StoredView(view.vector, key))
                return example.id

            try:
                example = self._service.edit(self.recogniser.id, file, during_training=True)
            except DuplicateError:
                self._skipped.add(key)  # a copy of it has been answered
                raise
            stored_as, guessed = label_of(collection.get(example).place), self._guesses.get(key)
            made = tuple(set(collection.class_ids.values()) - classes_before)
            self._steps.append(_Step(self._batch, key, example, stored_as, guessed, made))
        self._service.examples_changed(self.recogniser.id)

    def skip(self, key: str) -> None:
        with self._lock:
            self._find(key)
            self._skipped.add(key)
            self._steps.append(_Step(self._batch, key))

    def undo(self) -> None:
        """Take back the last answer or skip, and ask that question again."""
        with self._lock:
            if not self._steps:
                raise ConflictError("There is nothing to undo")
            step, collection = self._steps[-1], self.recogniser.collection
            examples = {pair.id for pairs in collection.examples().values() for pair in pairs}
            if step.example == step.key and step.key in examples:
                self._service.move(self.recogniser.id, {step.key: INBOX})
            elif step.example and step.example in examples:  # a copy, whose original stays
                self._service.move(self.recogniser.id, {step.example: TRASH})
                collection.erase([step.example], TRASH)
            collection.drop_empty_classes(step.new_classes)  # or a mistyped name would stop Train
            self._service.changed()
            self._steps.pop()
            self._skipped.discard(step.key)
            self._batch = list(dict.fromkeys([step.key, *step.batch]))
            self._guesses |= {step.key: step.guessed} if step.guessed else {}

    def _has_read_enough(self) -> bool:
        candidates = self.candidates
        has_waited = time.monotonic() - self._began_s > _ENOUGH_WAITING_S
        is_varied = len(candidates.recorded()) >= (
            2 * FIRST_PICTURES if has_waited else _ENOUGH_VIEWS
        )
        return not candidates.is_reading or (is_varied and candidates.has_all_stored)

    def _waiting(self) -> dict[str, StoredPair | RecordedView]:
        """The views without a class, skipped or not, by their ids."""
        collection, stored = self.recogniser.collection, self.candidates.stored()
        examples = [pair for pairs in collection.examples().values() for pair in pairs]
        used = {stored[pair.id].origin for pair in examples if pair.id in stored}
        inbox = [
            p for p in collection.pairs(INBOX) if p.id in stored and stored[p.id].vector is not None
        ]
        recorded = self.candidates.recorded().items()
        return {pair.id: pair for pair in inbox} | {k: v for k, v in recorded if k not in used}

    def _choose_among(self, waiting: dict[str, StoredPair | RecordedView]) -> None:
        stored, rows, labelled = self.candidates.stored(), dict[str, Floats](), {}
        for label, pairs in self.recogniser.collection.examples().items():
            for pair in pairs:
                if pair.id in stored and (vector := stored[pair.id].vector) is not None:
                    labelled[len(rows)], rows[pair.id] = label, vector
        for key, view in waiting.items():
            vector = view.vector if isinstance(view, RecordedView) else stored[key].vector
            assert vector is not None
            rows[key] = vector
        skipped = {index for index, key in enumerate(rows) if key in self._skipped}
        keys, vectors = list(rows), np.array(list(rows.values()))
        can_guess = len(set(labelled.values())) > 1
        count = QUESTIONS_AT_A_TIME if can_guess else FIRST_PICTURES
        chosen = choose_questions(vectors, labelled, count, skipped)
        self._batch = [keys[row] for row in chosen]
        guesses = guess(vectors, labelled, chosen) if can_guess and chosen else []
        self._guesses = dict(zip(self._batch, guesses, strict=False))

    def _find(self, key: str) -> StoredPair | RecordedView:
        if view := self._waiting().get(key):
            return view
        raise MissingError("That question is no longer open")

    def _question(self, key: str, view: StoredPair | RecordedView) -> Question:
        if isinstance(view, RecordedView):
            return Question(key, view.moment.time, place_in_words(view.moment), view.region)
        taken = datetime.fromtimestamp(view.saved_s, UTC) if view.captured else None
        return Question(key, taken, "From the inbox", None)

    def _read_frame(self, moment: Moment) -> Pair:
        """Large enough to be shown, to be kept, and to cut any region from."""
        short_side_px = max(FRAME_SHORT_SIDE_PX, enough_px(self.candidates.settings))
        if moment.recording.is_video:
            return moment.read_frame(short_side_px)
        return read_pair(moment.recording.files, short_side_px=short_side_px)

    def _add(self, key: str, view: RecordedView, place: str) -> StoredPair:
        recogniser, moment = self.recogniser, view.moment
        notes, has_nir = notes_on(moment) | {ORIGIN: key}, self._service.camera_has_nir(recogniser)
        if not (view.region or moment.recording.is_video):
            return recogniser.add_files(moment.recording.files, place, notes, has_nir)
        if moment.recording.is_video:
            refuse_video_without_nir(recogniser, has_nir)
        pair = self._frame(moment)
        if view.region:
            pair = cut_out(as_captured(pair), self.candidates.settings.regions[view.region], None)
            notes |= {"region": view.region}
        return recogniser.collection.add(pair, place, notes, unique=True)

"""What the service asks of the training process, and what it makes of the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nirscene.offline.dataset import Dataset
from nirscene.offline.recordings.catalogue import Recording, recording_of
from nirscene.pipeline.settings import Settings
from nirscene.store.lesson import Comparison, Lesson, Taught
from nirscene.store.places import INBOX
from nirscene.store.recogniser import Recogniser
from nirscene.store.stored import digest, halves_of


@dataclass(frozen=True)
class Order:
    """Sent to the training process. Indices are into the dataset's files."""

    dataset: Dataset
    settings: Settings
    live_model: bytes | None = field(repr=False)
    new_to_live: tuple[int, ...]  # examples that the live model was not taught
    unlabelled: Sequence[Recording] = field(default=(), repr=False)


@dataclass(frozen=True)
class Delivery:
    """Sent back by the training process."""

    model: bytes = field(repr=False)
    taught: tuple[Taught, ...]  # one for each of the dataset's files
    live_answers: dict[int, str]  # the live model's best class for those of `new_to_live`


@dataclass(frozen=True)
class NamedPicture:
    """An example that a message is about, so that the page can show it."""

    id: str
    label: str
    cause: str


class TrainingJob:
    """One training of a recogniser, from its examples and settings as they are now."""

    def __init__(
        self, recogniser: Recogniser, camera_has_nir: bool, recordings: Sequence[Recording] = ()
    ) -> None:
        self.name = recogniser.name
        dataset, self._pairs = recogniser.dataset(camera_has_nir)
        self._labels = [dataset.classes[index] for index in dataset.labels]
        self._shelf = shelf = recogniser.shelf
        self._class_ids = recogniser.collection.class_ids
        self._live_classes = shelf.classes_now(recogniser.collection)
        self._live_taught = shelf.lesson.examples if shelf.lesson else {}
        # A model from elsewhere may have been taught anything that is older than itself.
        new_to_live = tuple(
            index
            for index, pair in enumerate(self._pairs)
            if self._labels[index] in self._live_classes.values()
            and pair.fingerprint not in self._live_taught
            and (shelf.lesson or pair.saved_s > shelf.saved_s)
        )
        live_model = shelf.content() if new_to_live else None
        # The inbox of a recogniser of regions holds cut-outs, and training takes whole frames.
        inbox = [] if recogniser.has_regions else recogniser.collection.pairs(INBOX)
        waiting = [recording_of(pair.files, is_video=False) for pair in inbox]
        unlabelled = [*recordings, *waiting] if len(dataset.classes) > 1 else []
        self.order = Order(dataset, recogniser.settings, live_model, new_to_live, unlabelled)

    def lesson(self, delivery: Delivery) -> Lesson:
        fingerprints = [pair.fingerprint for pair in self._pairs]
        return Lesson(
            settings=self.order.settings.model_dump(mode="json"),
            examples=dict(zip(fingerprints, delivery.taught, strict=True)),
            class_ids=self._class_ids,
            comparison=(comparison := self._compare(delivery)),
            compared_with=digest(self._shelf.content()) if comparison else None,
            confirmed=self._shelf.lesson.confirmed if self._shelf.lesson else {},
        )

    def explain(self, error: str) -> tuple[str, tuple[NamedPicture, ...]]:
        """Split a message into its sentences, and the examples that it names by their paths."""
        sentences, pictures = [], []
        for line in error.splitlines():
            named = self._named_in(line)
            for index in named:
                for half in halves_of(self._pairs[index].files):
                    line = line.removeprefix(f"{half}: ").replace(str(half), "another example")
            pictures += [NamedPicture(self._pairs[i].id, self._labels[i], line) for i in named]
            sentences += [] if named else [line.replace(f"{self.order.dataset.root}/", "")]
        if pictures:
            sentences.insert(0, "Some examples cannot be used. Relabel or delete them")
        return "\n".join(sentences), tuple(pictures)

    def _named_in(self, line: str) -> Sequence[int]:
        return [
            index
            for index, pair in enumerate(self._pairs)
            if any(str(half) in line for half in halves_of(pair.files))
        ]

    def _compare(self, delivery: Delivery) -> Comparison | None:
        """Both models, on the examples for which each has an answer that it was not taught.

        For an example that a model was taught, that is the answer given while it was held out.
        Classes that the live model never met are left out, since it could only be wrong.
        """
        examples = right = previous_right = 0
        for index, (pair, new) in enumerate(zip(self._pairs, delivery.taught, strict=True)):
            earlier = self._live_taught.get(pair.fingerprint)
            previous = earlier.best if earlier else delivery.live_answers.get(index)
            if new.best and previous and new.label in self._live_classes.values():
                examples += 1
                right += new.best == new.label
                previous_right += self._live_classes.get(previous) == new.label
        if not examples:
            return None
        return Comparison(examples=examples, right=right, previous_right=previous_right)

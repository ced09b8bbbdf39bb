"""Look into a change in the journal, and teach from it: "this was really X"."""

from nirscene.offline.images import read_for, read_pair
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Explanation
from nirscene.service.service import Service
from nirscene.store.collection import TRASH
from nirscene.store.errors import MissingError
from nirscene.store.journal import KeptPair
from nirscene.store.journal_rows import Entry
from nirscene.store.stored import StoredPair


def kept_pair(service: Service, number: int) -> tuple[Entry, KeptPair]:
    """The change with that id, and the pair that the journal kept of it."""
    with service.journal.up_to_date() as journal:
        return journal.entry(number), journal.pair(number)


def explain(service: Service, number: int) -> Explanation:
    """What the recogniser's present model makes of the change's pair."""
    entry, kept = kept_pair(service, number)
    model = _model(service, entry)
    return model.explain_pair(read_for(kept.files, model.settings))


def most_similar(service: Service, number: int) -> tuple[str, StoredPair]:
    """The example most like the change's pair, with its class. A copy of that pair is left out."""
    entry, kept = kept_pair(service, number)
    examples = {
        label: [pair for pair in pairs if pair.fingerprint != kept.example]
        for label, pairs in service.recogniser(entry.model).collection.examples().items()
    }
    return service.similar.nearest(_model(service, entry), kept.files, examples)


def correct(service: Service, number: int, label: str | None) -> Entry:
    """File the change's pair as an example of `label`. None sends that example to the trash.

    However often a change is corrected, it makes one example.
    """
    entry, _ = kept_pair(service, number)
    with service.editing(entry.model, during_training=True) as recogniser:
        _, kept = kept_pair(service, number)  # again, now that no other correction can run
        model = recogniser.shelf.model
        if model and label in model.classes:  # an uploaded model may know further classes
            label = recogniser.collection.ensure_class(label)
        place = TRASH if label is None else recogniser.collection.place_of(label)
        if example := recogniser.collection.find(kept.example):
            service.move(entry.model, {example.id: place})
        elif label is not None:  # never filed, or erased since
            pair, notes = read_pair(kept.files), {"captured": True} | kept.notes
            example = recogniser.collection.add(pair, place, notes, unique=True)
            service.examples_changed(entry.model)
            with service.journal.up_to_date() as journal:
                journal.correct(number, label, example.fingerprint)
    with service.journal.up_to_date() as journal:
        return journal.entry(number)


def _model(service: Service, entry: Entry) -> Model:
    if model := service.loop.models.get(entry.model):
        return model
    raise MissingError(f"{entry.model!r} has no model now")

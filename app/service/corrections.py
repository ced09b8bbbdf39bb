"""Look into a change in the journal, and teach from it: "this was really X"."""

from nirscene.live.region_states import split_name
from nirscene.offline.images import read_for, read_pair
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Explanation
from nirscene.service.cut_outs import for_examples
from nirscene.service.service import Service
from nirscene.store.errors import MissingError
from nirscene.store.journal_rows import Entry
from nirscene.store.places import DATASET, TRASH
from nirscene.store.recogniser import Recogniser
from nirscene.store.stored import StoredPair


def explain(service: Service, number: int) -> Explanation:
    """What the recogniser's present model makes of the change's pair."""
    entry, kept = service.journal.kept_pair(number)
    model = _model(service, entry)
    judge = for_examples(model)
    return judge.explain_pair(read_for(kept.files, judge.settings), register=judge is model)


def most_similar(service: Service, number: int) -> tuple[str, StoredPair]:
    """The example most like the change's pair, with its class. A copy of that pair is left out."""
    entry, kept = service.journal.kept_pair(number)
    examples = {
        label: [pair for pair in pairs if pair.fingerprint != kept.example]
        for label, pairs in service.recogniser(_owner(entry)).collection.examples().items()
    }
    return service.similar.nearest(_model(service, entry), kept.files, examples)


def correct(service: Service, number: int, label: str | None) -> Entry:
    """File the change's pair as an example of `label`. None sends that example to the trash.

    However often a change is corrected, it makes one example.
    """

    def file_pair(recogniser: Recogniser) -> None:
        _, kept = service.journal.kept_pair(number)  # now that no other correction can run
        collection = recogniser.collection
        if example := collection.find(kept.example):
            place = TRASH if label is None else f"{DATASET}/{label}"
            service.move(recogniser.id, {example.id: place})
        elif label is not None:  # never filed, or erased since
            pair, notes = read_pair(kept.files), {"captured": True} | kept.notes
            name = recogniser.class_meant_by(label) or collection.class_name(label)
            with collection.adding_classes([name]) as places:
                example = collection.add(pair, places[name], notes, unique=True)
            service.journal.correct(number, name, example.fingerprint)
            service.examples_changed(recogniser.id)

    service.edit(_owner(service.journal.kept_pair(number)[0]), file_pair, during_training=True)
    return service.journal.entry(number)


def _owner(entry: Entry) -> str:
    """The recogniser whose change it is, or whose region's."""
    return split_name(entry.model)[0]


def _model(service: Service, entry: Entry) -> Model:
    if live := service.outlook().models.get(_owner(entry)):
        return live.model
    raise MissingError(f"{_owner(entry)!r} has no model now")

"""What training found out, told in terms of the examples as they are now."""

from pydantic import BaseModel, Field

from nirscene.pipeline.settings import Region
from nirscene.service.training_job import NamedPicture
from nirscene.store.errors import MissingError
from nirscene.store.lesson import Comparison
from nirscene.store.places import label_of
from nirscene.store.recogniser import Recogniser


class Suspect(BaseModel):
    """An example that the model took for another class when it was not taught that example."""

    id: str
    label: str
    taken_for: str
    confidence: float
    confirmed: bool = Field(description="A person has said that its label is right")


class Report(BaseModel):
    """What the page shows after training."""

    comparison: Comparison | None = Field(description="With the previous model")
    suspects: list[Suspect] = Field(description="Every mistake, the surest first")
    flawed: list[NamedPicture]
    notes: list[str] = Field(description="Advice that is about no one example")
    suggested_region: Region | None


def report_on(recogniser: Recogniser) -> Report:
    """The report on the live model. An example drops out once it is deleted or relabelled."""
    model, lesson = recogniser.shelf.model, recogniser.shelf.lesson
    if model is None:
        raise MissingError("There is no model yet")
    collection = recogniser.collection
    now = recogniser.shelf.classes_now(collection)
    suspects, flawed = [], []
    for label, pairs in collection.examples().items():
        for pair in pairs:
            if not (lesson and (taught := lesson.examples.get(pair.fingerprint))):
                continue
            if taught.flaw:
                flawed.append(NamedPicture(pair.id, label, taught.flaw))
            if taught.best and taught.best != taught.label and now.get(taught.label) == label:
                suspect = Suspect(
                    id=pair.id,
                    label=label,
                    taken_for=now.get(taught.best) or taught.best,
                    confidence=taught.confidence,
                    confirmed=lesson.confirmed.get(pair.fingerprint) == collection.class_ids[label],
                )
                suspects.append(suspect)
    flaws = {taught.flaw for taught in lesson.examples.values()} if lesson else set()
    about_one_example = tuple(f": {flaw}." for flaw in flaws if flaw)
    region = model.summary.suggested_region
    return Report(
        comparison=recogniser.shelf.comparison,
        suspects=sorted(suspects, key=lambda suspect: -suspect.confidence),
        flawed=flawed,
        notes=[note for note in model.summary.notes if not note.endswith(about_one_example)],
        suggested_region=None if region == recogniser.settings.roi else region,
    )


def confirm_label(recogniser: Recogniser, pair_id: str, *, is_right: bool) -> None:
    """Note that an example's label is right, whatever a model takes it for; or take that back."""
    pair = recogniser.collection.get(pair_id)
    class_id = recogniser.collection.class_ids.get(label_of(pair.place) or "")
    recogniser.shelf.confirm(pair.fingerprint, class_id if is_right else None)

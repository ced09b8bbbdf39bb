"""What training found out, told in terms of the examples as they are now."""

from pydantic import BaseModel, Field

from nirscene.pipeline.settings import Region
from nirscene.service.training_job import NamedPicture
from nirscene.store.errors import MissingError
from nirscene.store.lesson import Comparison
from nirscene.store.recogniser import Recogniser

SUSPECT_CONFIDENCE = 0.6


class Suspect(BaseModel):
    """An example that the model took for another class when it was not taught that example."""

    id: str
    label: str
    taken_for: str
    confidence: float


class Report(BaseModel):
    """What the page shows after training."""

    comparison: Comparison | None = Field(description="With the model that it replaced")
    suspects: list[Suspect] = Field(description="Perhaps mislabelled; the likeliest first")
    flawed: list[NamedPicture]
    notes: list[str] = Field(description="Advice that is about no one example")
    suggested_region: Region | None


def report_on(recogniser: Recogniser) -> Report:
    """The report on the live model. An example drops out once it is deleted or relabelled."""
    model, lesson = recogniser.shelf.model, recogniser.shelf.lesson
    if model is None:
        raise MissingError("There is no model yet")
    examples = recogniser.collection.examples()
    suspects, flawed = [], []
    for label, pairs in examples.items():
        for pair in pairs:
            if not (taught := lesson and lesson.examples.get(pair.fingerprint)):
                continue
            if taught.flaw:
                flawed.append(NamedPicture(pair.id, label, taught.flaw))
            disagrees = label == taught.label != taught.best and taught.best in examples
            if taught.best and disagrees and taught.confidence >= SUSPECT_CONFIDENCE:
                suspects.append(
                    Suspect(
                        id=pair.id, label=label, taken_for=taught.best, confidence=taught.confidence
                    )
                )
    flaws = {taught.flaw for taught in lesson.examples.values()} if lesson else set()
    about_one_example = tuple(f": {flaw}." for flaw in flaws if flaw)
    region = model.summary.suggested_region
    return Report(
        comparison=lesson.comparison if lesson else None,
        suspects=sorted(suspects, key=lambda suspect: -suspect.confidence),
        flawed=flawed,
        notes=[note for note in model.summary.notes if not note.endswith(about_one_example)],
        suggested_region=None if region == recogniser.settings.roi else region,
    )

"""A model's result as the HTTP API sends it."""

from pydantic import BaseModel, Field

from nirscene.pipeline.result import Result


class Verdict(BaseModel):
    """The answer for a whole picture, or for one region."""

    label: str | None = Field(description="Null for unknown")
    best: str = Field(description="The top class, even when the answer is unknown")
    confidence: float
    scores: dict[str, float]
    registered: bool
    reason: str | None = Field(description="Why the answer is unknown")
    outline: list[tuple[float, float]] | None


class Answer(Verdict):
    """What `nirscene classify --json` prints, with the time that each stage took."""

    timings_ms: dict[str, float]


class RegionsAnswer(Answer):
    """The same from a model with regions."""

    counts: dict[str, int]
    regions: dict[str, Verdict]


def answer_of(result: Result) -> RegionsAnswer | Answer:
    kind = RegionsAnswer if result.regions else Answer
    return kind(**result.as_dict(), timings_ms=result.timings_ms)

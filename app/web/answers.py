"""A model's result as the HTTP API sends it."""

from typing import Self

from pydantic import BaseModel, Field

from nirscene.pipeline.result import Result


class Answer(BaseModel):
    """What `nirscene classify --json` prints, with the time that each stage took."""

    label: str | None = Field(description="Null for unknown")
    best: str = Field(description="The top class, even when the answer is unknown")
    confidence: float
    scores: dict[str, float]
    registered: bool
    reason: str | None = Field(description="Why the answer is unknown")
    outline: list[tuple[float, float]] | None
    timings_ms: dict[str, float]

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(**result.as_dict(), timings_ms=result.timings_ms)

"""What a model was taught here, and how it did. It is kept in a file beside the model."""

from typing import Any

from pydantic import BaseModel, Field


class Taught(BaseModel, frozen=True):
    """One example, with the answer that the model gave when that example was held out."""

    label: str
    best: str | None = None  # None if it could not be held out
    confidence: float = 0
    flaw: str | None = None  # such as "blank"


class Comparison(BaseModel, frozen=True):
    """Two models on the same examples. Each answered without having been taught the example."""

    examples: int
    right: int
    previous_right: int = Field(description="Of the model that was live during the training")


class Lesson(BaseModel, frozen=True):
    """The settings and examples of one training. It tells whether the model is out of date."""

    settings: dict[str, Any]
    examples: dict[str, Taught]  # by fingerprint
    comparison: Comparison | None = None

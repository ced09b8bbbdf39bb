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
    previous_right: int = Field(description="Of the other model")

    def from_the_other_side(self) -> "Comparison":
        return Comparison(
            examples=self.examples, right=self.previous_right, previous_right=self.right
        )


class Lesson(BaseModel, frozen=True):
    """The settings and examples of one training. It tells whether the model is out of date."""

    settings: dict[str, Any]
    examples: dict[str, Taught]  # by fingerprint
    class_ids: dict[str, str] = {}  # by the names that the classes had then
    comparison: Comparison | None = None  # with the model that was live during the training
    compared_with: str | None = None  # the digest of that model's file
    confirmed: dict[str, str] = {}  # by fingerprint, the id of a class that a person vouched for

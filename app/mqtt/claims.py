"""Decide which of two installations with the same device name keeps it.

Whoever publishes under a name leaves a retained claim on it, and a newcomer that finds another's
claim takes a name of its own. Cloned cards share their id, so a claim also names the connection:
when two that are both running claim one name, the one that was already publishing keeps it.
"""

from pydantic import BaseModel, ValidationError


class Claim(BaseModel, frozen=True):
    """The message that says who uses a device name."""

    installation: str
    connection: str
    publishing: bool = False

    def beats(self, other: "Claim") -> bool:
        """Exactly one of two connections beats the other."""
        return (self.publishing, self.connection) > (other.publishing, other.connection)


def read_claim(payload: bytes) -> Claim | None:
    try:
        return Claim.model_validate_json(payload)
    except ValidationError:
        return None

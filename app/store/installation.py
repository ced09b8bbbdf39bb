"""`installation.json`: what tells this installation from others on the same MQTT broker."""

import secrets
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from nirscene.pipeline.atomic import write_atomically

INSTALLATION = "installation.json"
_SUFFIX_LETTERS = 6


def new_id() -> str:
    return secrets.token_hex(8)


class Installation(BaseModel, frozen=True):
    id: str = Field(default_factory=new_id, pattern="^[0-9a-f]+$")
    announced: bool = False  # a broker may hold messages of ours
    taken_name: str | None = None  # a device name that belongs to another installation

    def device_name(self, wanted: str) -> str:
        """The name to publish under."""
        return f"{wanted}-{self.id[-_SUFFIX_LETTERS:]}" if wanted == self.taken_name else wanted


def load_installation(path: Path, *, announced: bool) -> Installation:
    """Makes and saves a new one if there is none, with `announced` as given."""
    with suppress(OSError, ValueError):
        return Installation.model_validate_json(path.read_bytes())
    installation = Installation(announced=announced)
    if save_installation(installation, path):
        return installation
    # A read-only card must still be the same installation at its next start.
    return Installation(id=f"{uuid.getnode():012x}", announced=announced)


def save_installation(installation: Installation, path: Path) -> bool:
    """Whether the disk took it."""
    try:
        write_atomically(path, installation.model_dump_json().encode())
    except OSError:
        return False
    return True

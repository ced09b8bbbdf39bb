"""`installation.json`: what tells this installation from others on the same MQTT broker."""

import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from nirscene.pipeline.atomic import write_atomically
from nirscene.store.identity import new_id

INSTALLATION = "installation.json"
_SUFFIX_LETTERS = 6


class Installation(BaseModel, frozen=True):
    """The file's content. `id` is random, and a backup carries it to a new card."""

    id: str = Field(default_factory=new_id, pattern="^[0-9a-f]+$")
    announced: bool = False  # a broker may hold messages of ours
    taken_name: str | None = None  # a device name that belongs to another installation

    def device_name(self, wanted: str) -> str:
        """The name to publish under: `wanted`, with a suffix if another installation has it."""
        return f"{wanted}-{self.id[-_SUFFIX_LETTERS:]}" if wanted == self.taken_name else wanted


def load_installation(path: Path, *, announced: bool) -> Installation:
    """Read the file. If there is none, make and save one, with `announced` as given."""
    with suppress(OSError, ValueError):
        return Installation.model_validate_json(path.read_bytes())
    installation = Installation(announced=announced)
    if save_installation(installation, path):
        return installation
    # A read-only card must still be the same installation at its next start.
    return Installation(id=f"{uuid.getnode():012x}", announced=announced)


def save_installation(installation: Installation, path: Path) -> bool:
    """Write the file. Returns False if the disk refused."""
    try:
        write_atomically(path, installation.model_dump_json().encode())
    except OSError:
        return False
    return True

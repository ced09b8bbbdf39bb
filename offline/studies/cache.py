"""Arrays on disk, named by everything they were computed from, so that a run can resume."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nirscene.pipeline.atomic import write_atomically

Arrays = Sequence[NDArray[Any]]


class Cache:
    """A key is any value whose `repr` is complete: numbers, text, bytes, tuples, settings."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._release = folder, version("nirscene")

    def __contains__(self, key: object) -> bool:
        return self._path(key).exists()

    def get(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays under `key`. If they are missing or damaged, they are computed and kept."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as stored:
                return list(stored.values())
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            arrays = compute()
        self._folder.mkdir(parents=True, exist_ok=True)
        np.savez(content := io.BytesIO(), *arrays)
        write_atomically(self._path(key), content.getvalue())
        return arrays

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(repr((self._release, key)).encode()).hexdigest()[:32]
        return self._folder / f"{name}.npz"

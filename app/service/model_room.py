"""Refuse models that arrive over the network if opening them could exhaust a Pi's memory."""

import io
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from nirscene.pipeline import modelfile
from nirscene.pipeline.errors import InputError, ModelError
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.model import Model
from nirscene.pipeline.weights import Weights
from nirscene.store.disk import subfolders
from nirscene.store.folder import RECOGNISERS
from nirscene.store.shelf import MODELS, model_paths

MAX_MODEL_BYTES = 24 << 20  # unpacked
ROOM_BYTES = 300 << 20  # for all open models: the service takes the other half of 600 MB
_ALWAYS_ROOM_BYTES = 16 << 20  # a small model is welcome, however many were trained here
# An open model's memory over its unpacked size. Measured on x86-64: 5.3 for `fused`, whose weights
# are widened to floats, and up to 11.6 for the others, whose descriptors are also indexed.
_NETWORK_GROWTH, _OTHER_GROWTH = 6, 12
_OTHER_WAY = "run it with 'nirscene run --model FILE'"


def read_model(file: BinaryIO, live: Iterable[Model]) -> bytes:
    """The content of an uploaded model file, if there is room to open it beside the `live` ones."""
    _check_room(_bytes_needed(file, _OTHER_WAY), live, _OTHER_WAY)
    file.seek(0)
    return file.read()


def check_room_for_backup(unpacked: Path, live: Iterable[Model]) -> None:
    """The backup's models are opened while the `live` ones still run, so both must fit."""
    other_way, needed = "stop the service and use 'nirscene restore'", 0
    for folder in subfolders(unpacked / RECOGNISERS):
        for path in model_paths(folder / MODELS)[-1:]:
            with path.open("rb") as file:
                needed += _bytes_needed(file, other_way)
    _check_room(needed, live, other_way)


def _check_room(needed_bytes: int, live: Iterable[Model], other_way: str) -> None:
    used_bytes = sum(_bytes_when_open(model.manifest, model.weights) for model in live)
    if needed_bytes > max(ROOM_BYTES - used_bytes, _ALWAYS_ROOM_BYTES):
        raise InputError(
            f"That needs about {needed_bytes >> 20} MB of memory, and the live models have "
            f"{used_bytes >> 20} of the {ROOM_BYTES >> 20} MB for models; {other_way}"
        )


def _bytes_needed(file: BinaryIO, other_way: str) -> int:
    """Nothing for a damaged file: opening it will say what is wrong."""
    size = file.seek(0, io.SEEK_END)
    if size <= MAX_MODEL_BYTES:
        with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    if size > MAX_MODEL_BYTES:
        raise InputError(
            f"An uploaded model may unpack to at most {MAX_MODEL_BYTES >> 20} MB; {other_way}"
        )
    with suppress(ModelError):
        return _bytes_when_open(*modelfile.unpack(file))
    return 0


def _bytes_when_open(manifest: Manifest, weights: Weights) -> int:
    size = sum(array.nbytes for array in weights.arrays.values())
    size += sum(map(len, weights.graphs.values()))
    has_network = "network" in manifest.settings.encoder_names
    return size * (_NETWORK_GROWTH if has_network else _OTHER_GROWTH)

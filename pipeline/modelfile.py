"""The model file: a zip of `manifest.json`, `arrays/NAME.npy` and `graphs/NAME.onnx`.

It may come from anyone, so nothing in it is unpickled, extracted to disk or taken on trust.
"""

import io
import json
import lzma
import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from nirscene.pipeline.errors import ModelError, SettingsError
from nirscene.pipeline.manifest import FORMAT_VERSION, Manifest
from nirscene.pipeline.weights import Weights

MAX_UNPACKED_BYTES = 1 << 30
_MAX_MANIFEST_BYTES = 1 << 20
_MANIFEST = "manifest.json"
# What zipfile, json and numpy raise on damaged bytes.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, tokenize.TokenError),
    *(EOFError, KeyError, OSError, OverflowError, RuntimeError, SyntaxError, TypeError, ValueError),
)


def pack(manifest: Manifest, weights: Weights) -> bytes:
    """The content of a model file. The same model always gives the same bytes."""
    members = {_MANIFEST: manifest.model_dump_json(indent=1).encode()}
    for name, array in sorted(weights.arrays.items()):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"arrays/{name}.npy"] = buffer.getvalue()
    members |= {f"graphs/{name}.onnx": graph for name, graph in sorted(weights.graphs.items())}
    if sum(map(len, members.values())) > MAX_UNPACKED_BYTES:
        raise ModelError(f"the model would exceed the limit of {MAX_UNPACKED_BYTES >> 20} MB")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack(source: Path | BinaryIO) -> tuple[Manifest, Weights]:
    """The inverse of `pack`. Any damage raises a `ModelError`."""
    try:
        with zipfile.ZipFile(source) as archive:
            _check_members(archive)
            manifest = _parse_manifest(_read(archive, _MANIFEST))
            weights = Weights()
            for member in archive.namelist():
                name = Path(member).stem
                if member == f"arrays/{name}.npy":
                    weights.arrays[name] = _parse_array(_read(archive, member))
                elif member == f"graphs/{name}.onnx":
                    weights.graphs[name] = _read(archive, member)
            return manifest, weights
    except ModelError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelError(str(error.strerror)) from None
    except SettingsError as error:
        raise ModelError(f"damaged, or from a newer release of nirscene ({error})") from None
    except _DAMAGE as error:
        raise ModelError(f"damaged, or not a nirscene model ({error})") from None


def _check_members(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise ModelError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB")
    if archive.getinfo(_MANIFEST).file_size > _MAX_MANIFEST_BYTES:
        raise ValueError("its manifest is too large")
    # Only these two are unpacked in bounded steps, whatever size the member claims.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("unexpected compression")


def _read(archive: zipfile.ZipFile, member: str) -> bytes:
    with archive.open(member) as file:
        return file.read(archive.getinfo(member).file_size + 1)


def _parse_manifest(content: bytes) -> Manifest:
    values = json.loads(content)
    if values["format_version"] > FORMAT_VERSION:
        raise ModelError(
            f"has format {values['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade nirscene"
        )
    return Manifest.parse(values, _MANIFEST)


def _parse_array(content: bytes) -> NDArray[Any]:
    # np.load would allocate whatever the header claims before finding that the data is short.
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError(f"an array holds {dtype}")
    flat = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return flat.reshape(shape, order="F" if fortran_order else "C")

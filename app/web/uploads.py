"""Uploaded pictures, read by the same code as files on the command line."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from fastapi import UploadFile

from nirscene.offline.pairing import fold_name, printable
from nirscene.pipeline.errors import InputError
from nirscene.service.memory import give_back

_MAX_NAME_CHARACTERS = 60
_ONE_AT_A_TIME = Lock()  # a decoded photo takes much of a Pi's memory


@contextmanager
def as_files(uploads: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """Temporary files under the uploads' own names, by which halves find each other."""
    with _ONE_AT_A_TIME, TemporaryDirectory(prefix="nirscene-") as root:
        paths, repeats = [], Counter[str]()
        for upload in uploads:
            name = printable(re.split(r"[/\\]", upload.filename or "")[-1]).replace("\0", "")
            name = name[-_MAX_NAME_CHARACTERS:] if name.strip(".") else "upload"
            repeats[fold_name(name)] += 1  # a phone may call every photo image.jpg
            paths.append(path := Path(root, f"upload-{repeats[fold_name(name)]}", name))
            path.parent.mkdir(exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
        try:
            yield paths
        except InputError as error:
            raise InputError(without_folders(error, paths)) from None
        finally:
            give_back()


def without_folders(fault: object, paths: Sequence[Path]) -> str:
    message = str(fault)
    for folder in {path.parent for path in paths}:
        message = message.replace(f"{folder}{os.sep}", "")
    return message

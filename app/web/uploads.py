"""Receive uploads within a Pi's means, and hand them to the code that reads files."""

import asyncio
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from fastapi import HTTPException, UploadFile
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nirscene.offline.band_names import fold_name
from nirscene.offline.images import memory_limit
from nirscene.offline.pairing import printable
from nirscene.pipeline.errors import InputError
from nirscene.store.unpacking import short_enough

STALLED_S = 30.0
_one_at_a_time = Lock()

# By default each file of up to 1 MB waits in memory, and a request may hold a thousand.
MultiPartParser.spool_max_size = 4096


class DropStalledUploads:
    """Answer 408 and hang up when a request's body stops arriving, which frees its files."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body_is_complete = False

        async def receive_in_time() -> Message:
            nonlocal body_is_complete
            try:  # once it has the body, an event stream waits here for the viewer to leave
                async with asyncio.timeout(None if body_is_complete else STALLED_S):
                    message = await receive()
            except TimeoutError:
                cause = f"Nothing arrived for {STALLED_S:g} seconds, so the upload was dropped"
                raise HTTPException(408, cause, {"Connection": "close"}) from None
            body_is_complete = not message.get("more_body", False)
            return message

        await self._app(scope, receive_in_time, send)


@contextmanager
def as_files(uploads: Sequence[UploadFile]) -> Iterator[list[Path]]:
    """Temporary files under the uploads' own names, so that halves can be paired by name.

    Pictures that are read inside the block are held to `memory_limit`.
    """
    with large_upload(), TemporaryDirectory(prefix="nirscene-") as root:
        paths, repeats = [], Counter[str]()
        for upload in uploads:
            name = _file_name(upload)
            repeats[fold_name(name)] += 1  # a phone may call every photo image.jpg
            paths.append(path := Path(root, f"upload-{repeats[fold_name(name)]}", name))
            path.parent.mkdir(exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            upload.file.close()  # or the disk would hold everything twice
        try:
            yield paths
        except InputError as error:
            raise InputError(without_folders(error, paths)) from None


@contextmanager
def large_upload() -> Iterator[None]:
    """Work on an upload in this block. Others wait their turn."""
    with _one_at_a_time, memory_limit():
        yield


def without_folders(fault: object, paths: Sequence[Path]) -> str:
    """The fault's message, naming each upload as its sender knows it."""
    message = str(fault)
    for folder in {path.parent for path in paths}:
        message = message.replace(f"{folder}{os.sep}", "")
    return message


def _file_name(upload: UploadFile) -> str:
    name = printable(re.split(r"[/\\]", upload.filename or "")[-1]).replace("\0", "")
    return short_enough(name) if name.strip(".") else "upload"

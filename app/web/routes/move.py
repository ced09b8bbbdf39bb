"""Carrying models, examples and whole backups to and from another machine."""

import os
from collections.abc import AsyncIterator, Generator
from contextlib import asynccontextmanager
from datetime import date
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from nirscene.offline.pairing import printable
from nirscene.service.examples import add_dataset
from nirscene.service.service import Service
from nirscene.service.uploaded_models import create_from_model, install, read_model
from nirscene.store.archive import Member, zip_stream
from nirscene.store.backup import backup_members, backup_within
from nirscene.store.disk import scratch_folder, usable_bytes
from nirscene.store.errors import DiskFullError
from nirscene.store.exporting import dataset_members
from nirscene.store.importing import read_unpacked
from nirscene.store.restoring import Restored
from nirscene.store.unpacking import unpack
from nirscene.web.site import Named, TheRecogniser, TheService, WhichCamera
from nirscene.web.uploads import large_upload

router = APIRouter(tags=["move"])

_ZIP_BODY = {"requestBody": {"required": True, "content": {"application/zip": {}}}}


class DatasetAdded(Named):
    added: int
    refused: list[str]
    duplicates: list[str]


@router.post("/models", status_code=201)
def upload_as_recogniser(
    service: TheService,
    file: UploadFile,
    name: Annotated[str, Form()] = "",
    camera: WhichCamera = None,
) -> Named:
    """A new recogniser around a model file. It is named after the file unless `name` is given."""
    file_name = file.filename or "model"
    name = name or file_name.removesuffix(".nirscene")
    with large_upload():
        made = create_from_model(service, name, read_model(file.file), file_name, camera)
    return Named(name=made.name)


@router.post("/recognisers/{name}/model", status_code=204)
def upload_model(service: TheService, recogniser: TheRecogniser, file: UploadFile) -> None:
    """The model goes live, and its classes are offered as labels."""
    with large_upload():
        install(service, recogniser.id, read_model(file.file), file.filename or "the upload")


@router.get("/recognisers/{name}/model", response_class=Response)
def download_model(recogniser: TheRecogniser) -> Response:
    headers = _saved_as(f"{recogniser.name}.nirscene")
    content, live = recogniser.shelf.content(), recogniser.live_model
    if live and live is not recogniser.shelf.model:  # its regions or usual views may be newer
        content = live.to_bytes()
    return Response(content, 200, headers, "application/octet-stream")


@router.get("/recognisers/{name}/dataset.zip", response_class=StreamingResponse)
def download_dataset(service: TheService, recogniser: TheRecogniser) -> StreamingResponse:
    """`dataset/` and `settings.yaml`, ready for `nirscene train`."""
    return _ZipDownload(f"{recogniser.name}.zip", dataset_members(recogniser, service.data))


@router.post("/datasets", openapi_extra=_ZIP_BODY)
async def upload_dataset(
    service: TheService, name: str, request: Request, camera: WhichCamera = None
) -> DatasetAdded:
    """Add a zip of class folders to the recogniser `name`, created on `camera` if need be."""
    async with _unpacked_body(request, service.data) as folder:
        return await run_in_threadpool(_add_dataset, service, name, folder, camera)


@router.get("/backup.zip", response_class=StreamingResponse)
def download_backup(
    service: TheService,
    secrets: Annotated[bool, Query(description="Also the token and passwords")] = False,
) -> StreamingResponse:
    """What `nirscene backup` writes."""
    service.journal.while_saved(lambda: None)  # or its newest changes would be missing
    members = backup_members(service.data, service.setups.files.main, with_secrets=secrets)
    return _ZipDownload(f"nirscene-backup-{date.today()}.zip", members)


@router.post("/restore", openapi_extra=_ZIP_BODY)
async def restore_backup(service: TheService, request: Request) -> Restored:
    """What `nirscene restore` does, without a restart."""
    async with _unpacked_body(request, service.data) as folder:
        return await run_in_threadpool(_restore, service, folder)


def _restore(service: Service, folder: Path) -> Restored:
    with large_upload():
        return service.restore(backup_within(folder))


def _add_dataset(service: Service, name: str, folder: Path, camera: str | None) -> DatasetAdded:
    name, outcome = add_dataset(service, name, read_unpacked(folder), camera)
    refused, duplicates = (
        [printable(line.replace(f"{folder}{os.sep}", "")) for line in lines]
        for lines in (outcome.refused, outcome.duplicates)
    )
    return DatasetAdded(name=name, added=len(outcome.added), refused=refused, duplicates=duplicates)


@asynccontextmanager
async def _unpacked_body(request: Request, data: Path) -> AsyncIterator[Path]:
    """The zip in the request's body, unpacked. It may be as large as the disk allows."""
    room_bytes = usable_bytes(data) // 2  # the zip and its contents are on the disk together
    too_large = DiskFullError(f"The disk has room for a zip of {max(room_bytes, 0) >> 20} MB")
    if int(request.headers.get("content-length", 0)) > room_bytes:
        raise too_large
    # Erasing gigabytes from a card must not hold up the other requests.
    async with contextmanager_in_threadpool(scratch_folder(data)) as scratch:
        with (archive := scratch / "upload.zip").open("wb") as file:
            async for piece in request.stream():
                if file.tell() + len(piece) > room_bytes:  # a chunked body states no length
                    raise too_large
                await run_in_threadpool(file.write, piece)
        (folder := scratch / "unpacked").mkdir()
        await run_in_threadpool(_unpack_and_erase, archive, folder)
        if await request.is_disconnected():  # Cancel was pressed meanwhile
            raise ClientDisconnect
        yield folder


def _unpack_and_erase(archive: Path, folder: Path) -> None:
    with large_upload():  # the list of its files takes as much room as a large picture
        unpack(archive, folder)
    archive.unlink()


class _ZipDownload(StreamingResponse):
    """Lets go of the files however it ends. Starlette would keep those of a cancelled download."""

    def __init__(self, file_name: str, members: Generator[Member]) -> None:
        self._pieces = zip_stream(members)
        super().__init__(self._pieces, 200, _saved_as(file_name), "application/zip")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await run_in_threadpool(self._pieces.close)


def _saved_as(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}

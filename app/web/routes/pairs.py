"""Stored pairs: adding examples, and reviewing them."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from pydantic import BaseModel, Field

from nirscene.offline.pairing import Problem, find_pairs
from nirscene.pipeline.errors import InputError
from nirscene.store.collection import INBOX, StoredPair
from nirscene.store.errors import DiskFullError
from nirscene.web.pictures import StoredView, stored_jpeg
from nirscene.web.site import Body, TheRecogniser, TheService
from nirscene.web.uploads import as_files, without_folders

router = APIRouter(prefix="/recognisers/{name}", tags=["pairs"])

_PLACES = "`inbox`, `trash` or `dataset/CLASS`"


class Listed(BaseModel):
    id: str
    time: datetime
    has_nir: bool
    captured: bool = Field(description="By this camera at `time`; otherwise uploaded then")
    best: str | None = Field(None, description="The model's guess when the pair entered the inbox")
    confidence: float | None = None
    reason: str | None = None


class Moves(Body):
    places: dict[str, str] = Field(description=f"From each pair's id to {_PLACES}")


class Uploaded(BaseModel):
    added: list[Listed] = []
    refused: list[str] = []


@router.get("/pairs")
def list_pairs(
    recogniser: TheRecogniser, place: Annotated[str, Query(description=_PLACES)] = INBOX
) -> list[Listed]:
    """Newest first."""
    return [_listed(pair) for pair in reversed(recogniser.collection.pairs(place))]


@router.get("/pairs/{pair_id}/{view}.jpg", response_class=Response)
def stored_picture(recogniser: TheRecogniser, pair_id: str, view: StoredView) -> Response:
    jpeg = stored_jpeg(recogniser.collection.get(pair_id).files, view)
    return Response(jpeg, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")


@router.post("/moves")
def move(service: TheService, name: str, moves: Moves) -> Moves:
    """Label, relabel or delete pairs. Post the answer back to undo it."""
    return Moves(places=service.move(name, moves.places))


@router.post("/classes/{label}/capture", status_code=201)
def capture(service: TheService, name: str, label: str) -> Listed:
    """Take a fresh pair as an example of the class."""
    return _listed(service.capture(name, label))


@router.post("/classes/{label}/examples")
def upload_examples(
    service: TheService, recogniser: TheRecogniser, label: str, files: list[UploadFile]
) -> Uploaded:
    """Halves are paired by name, as in a dataset. Each file that gives no example is named."""
    place, outcome = recogniser.collection.place_of(label), Uploaded()
    with as_files(files) as paths:
        for found in find_pairs(paths):
            try:
                if isinstance(found, Problem):
                    raise InputError(str(found))
                outcome.added.append(_listed(recogniser.add_files(found, place)))
            except InputError as error:
                outcome.refused.append(without_folders(error, paths))
            except DiskFullError as error:
                outcome.refused.append(str(error))
                break
    service.changed()
    return outcome


def _listed(pair: StoredPair) -> Listed:
    time = datetime.fromtimestamp(pair.saved_s, UTC)
    return Listed(
        id=pair.id,
        time=time,
        has_nir=pair.files.nir is not None,
        captured=pair.captured,
        **pair.review,
    )

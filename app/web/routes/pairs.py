"""Stored pairs: adding examples, and reviewing them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from pydantic import BaseModel, Field

from nirscene.offline.pairing import find_pairs
from nirscene.service.examples import capture
from nirscene.store.collection import Collection
from nirscene.store.importing import Imported, import_pairs
from nirscene.store.places import INBOX
from nirscene.store.stored import StoredPair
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
    learned: bool = Field(description="Kept unasked, as a usual view")
    best: str | None = Field(None, description="The model's guess when the pair entered the inbox")
    confidence: float | None = None
    reason: str | None = None
    deleted_from: str | None = Field(None, description="In the trash: the place it came from")
    deleted_time: datetime | None = None
    days_left: int | None = Field(None, description="In the trash: days of running until erased")


class Moves(Body):
    places: dict[str, str] = Field(description=f"From each pair's id to {_PLACES}")


class Labelling(Moves):
    new_class: str = Field("", description="A class in `places` that is added with the move")


class Uploaded(BaseModel):
    added: list[Listed]
    refused: list[str]
    duplicates: list[str] = Field(description="Already examples, so not added again")


@router.get("/pairs")
def list_pairs(
    recogniser: TheRecogniser,
    place: Annotated[str, Query(description=_PLACES)] = INBOX,
) -> list[Listed]:
    """Newest first."""
    pairs = recogniser.collection.pairs(place)[::-1]
    return [_listed(recogniser.collection, pair) for pair in pairs]


@router.get("/pairs/{pair_id}/{view}.jpg", response_class=Response)
def stored_picture(recogniser: TheRecogniser, pair_id: str, view: StoredView) -> Response:
    jpeg = stored_jpeg(recogniser.collection.get(pair_id).files, view)
    return Response(jpeg, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")


@router.post("/moves")
def move(service: TheService, name: str, moves: Labelling) -> Moves:
    """Label, relabel or delete pairs. Post the answer back to undo it."""
    return Moves(places=service.move(name, moves.places, moves.new_class))


@router.post("/classes/{label}/capture", status_code=201)
def capture_example(service: TheService, recogniser: TheRecogniser, label: str) -> Listed:
    """Take a fresh pair as an example of the class."""
    return _listed(recogniser.collection, capture(service, recogniser, label))


@router.post("/classes/{label}/examples")
def upload_examples(
    service: TheService, recogniser: TheRecogniser, label: str, files: list[UploadFile]
) -> Uploaded:
    """Halves are paired by name, as in a dataset. Each file that gives no example is named."""
    place = recogniser.collection.lasting_place_of(label)
    with as_files(files) as paths:
        placed = ((found, place) for found in find_pairs(paths))
        outcome = import_pairs(recogniser, placed, service.camera_has_nir(recogniser))
    service.examples_changed(recogniser.id)
    return as_uploaded(recogniser.collection, outcome, paths)


def as_uploaded(collection: Collection, outcome: Imported, paths: Sequence[Path]) -> Uploaded:
    return Uploaded(
        added=[_listed(collection, pair) for pair in outcome.added],
        refused=[without_folders(line, paths) for line in outcome.refused],
        duplicates=[without_folders(line, paths) for line in outcome.duplicates],
    )


def _listed(collection: Collection, pair: StoredPair) -> Listed:
    listed = Listed(
        id=pair.id,
        time=datetime.fromtimestamp(pair.saved_s, UTC),
        has_nir=pair.files.nir is not None,
        captured=pair.captured,
        learned=pair.learned,
        **(pair.review.model_dump(include={"best", "confidence", "reason"}) if pair.review else {}),
    )
    if deletion := collection.deletion(pair):
        listed.deleted_from, listed.deleted_time = deletion.origin, deletion.time
        listed.days_left = deletion.days_left
    return listed

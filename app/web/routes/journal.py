"""What happened: the journal's changes of state, their pictures, and corrections."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import AwareDatetime, BaseModel, Field

from nirscene.offline.images import encode_image
from nirscene.offline.reports.overlays import evidence_picture
from nirscene.service import corrections
from nirscene.service.journal_csv import as_csv
from nirscene.store.journal_rows import Entry, Period
from nirscene.web.pictures import StoredView, stored_jpeg
from nirscene.web.site import Body, TheService

router = APIRouter(tags=["journal"])

HISTORY_ROWS = 500
Number = Annotated[int, Path(ge=0, lt=1 << 63, description="The change's id")]
Instant = Annotated[AwareDatetime | None, Query(description="With its offset from UTC, or Z")]


def _by_name(service: TheService, recogniser: str | None = None) -> str | None:
    name, slash, region = (recogniser or "").partition("/")
    return recogniser and service.folder.name_of(name) + slash + region


Which = Annotated[str | None, Depends(_by_name)]  # a recogniser's name or id, with any "/REGION"


class Similar(BaseModel):
    id: str = Field(description="Of a stored pair")
    label: str


class Evidence(BaseModel):
    """The classes that `evidence.jpg` sets against each other."""

    best: str
    runner_up: str | None


class Correction(Body):
    label: str


@router.get("/history")
def history(service: TheService) -> list[Entry]:
    """The latest 500 changes of state, oldest first."""
    return service.journal.read(lambda reader: reader.latest(HISTORY_ROWS))


@router.get("/journal")
def read_journal(
    service: TheService, recogniser: Which, start: Instant = None, end: Instant = None
) -> Period:
    """The states that held between `start` and `end`, and the gaps that they leave."""
    return service.journal.read(lambda reader: reader.period(recogniser, start, end))


@router.get("/journal.csv", response_class=Response)
def export_journal(
    service: TheService, recogniser: Which, start: Instant = None, end: Instant = None
) -> Response:
    """All the states and gaps between `start` and `end`, cut to that period."""
    table = service.journal.read(lambda reader: as_csv(reader, recogniser, start, end))
    headers = {"Content-Disposition": 'attachment; filename="journal.csv"'}
    return Response(table, 200, headers, "text/csv; charset=utf-8")


@router.get("/journal/{number}")
def read_change(service: TheService, number: Number) -> Entry:
    return service.journal.entry(number)


@router.get("/journal/{number}/evidence")
def evidence_classes(service: TheService, number: Number) -> Evidence:
    explanation = corrections.explain(service, number)
    return Evidence(best=explanation.result.best, runner_up=explanation.runner_up)


@router.get("/journal/{number}/evidence.jpg", response_class=Response)
def evidence_map(service: TheService, number: Number) -> Response:
    """Where the present model finds evidence for its answer, and for the runner-up."""
    picture = evidence_picture(corrections.explain(service, number))
    return Response(encode_image(picture, ".jpg"), media_type="image/jpeg")


@router.get("/journal/{number}/{view}.jpg", response_class=Response)
def change_picture(service: TheService, number: Number, view: StoredView) -> Response:
    _, kept = service.journal.kept_pair(number)
    jpeg = stored_jpeg(kept.files, view, kept.notes.get("outline"))
    return Response(jpeg, media_type="image/jpeg")


@router.get("/journal/{number}/similar")
def similar_example(service: TheService, number: Number) -> Similar:
    """The example that the present model sees as most like the change's pair."""
    label, example = corrections.most_similar(service, number)
    return Similar(id=example.id, label=label)


@router.put("/journal/{number}/label")
def correct(service: TheService, number: Number, correction: Correction) -> Entry:
    """File the change's pair as an example of the class that it really showed."""
    return corrections.correct(service, number, correction.label)


@router.delete("/journal/{number}/label")
def undo_correction(service: TheService, number: Number) -> Entry:
    """The example that the correction made goes to the trash."""
    return corrections.correct(service, number, None)

"""The trash: deleted pairs of each recogniser, and deleted recognisers."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nirscene.store.places import TRASH
from nirscene.web.routes.pairs import Moves
from nirscene.web.site import Body, Named, TheService

router = APIRouter(tags=["trash"])


class Ids(Body):
    ids: tuple[str, ...]


class DeletedRecogniser(BaseModel):
    id: str
    name: str | None
    deleted_time: datetime | None
    days_left: int = Field(description="Days of running until it is erased")


@router.post("/recognisers/{name}/trash/restore")
def restore_pairs(service: TheService, name: str, pairs: Ids) -> Moves:
    """Each goes back where it was; a removed class is added again. The answer undoes it."""
    undo = service.edit(name, lambda it: it.collection.restore(pairs.ids), during_training=True)
    return Moves(places=undo)


@router.post("/recognisers/{name}/trash/erase", status_code=204)
def erase_pairs(service: TheService, name: str, pairs: Ids) -> None:
    """Erase pairs that are in the trash, for good."""
    service.edit(name, lambda it: it.collection.erase(pairs.ids, TRASH), during_training=True)


@router.get("/trash")
def list_deleted_recognisers(service: TheService) -> list[DeletedRecogniser]:
    """Newest first."""
    return [
        DeletedRecogniser(id=key, name=d.origin, deleted_time=d.time, days_left=d.days_left)
        for key, d in service.folder.deleted().items()
    ]


@router.post("/trash/{key}/restore")
def restore_recogniser(service: TheService, key: str) -> Named:
    """If its name has been taken meanwhile, it gets a number."""
    return Named(name=service.undelete(key).name)


@router.delete("/trash/{key}", status_code=204)
def erase_recogniser(service: TheService, key: str) -> None:
    """Erase a deleted recogniser with its examples and models, for good."""
    service.erase(key)

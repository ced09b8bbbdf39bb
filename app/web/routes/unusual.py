"""Recognisers that report what is unusual."""

from fastapi import APIRouter, Response

from nirscene.pipeline.settings import UnusualSettings
from nirscene.service.usual import start_afresh
from nirscene.web.site import Body, TheService

router = APIRouter(prefix="/recognisers/{name}/unusual", tags=["teach"])


class Options(UnusualSettings, Body):
    """They apply at once. A key that is left out stays as it is."""


@router.post("/start", status_code=202, response_class=Response)
def start(service: TheService, name: str) -> None:
    """Take the present view for the usual one, and train. Earlier views go to the trash."""
    start_afresh(service, name)


@router.patch("", status_code=204)
def choose(service: TheService, name: str, options: Options) -> None:
    chosen = options.model_dump(exclude_unset=True)
    service.edit(
        name,
        lambda it: it.configure({"unusual": it.settings.unusual.model_dump() | chosen}),
        during_training=True,
    )

"""What the cameras see, and what it is taken for."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from fastapi.responses import StreamingResponse

from nirscene.live.events import StateChange
from nirscene.live.region_states import split_name
from nirscene.offline.images import read_for
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.errors import InputError
from nirscene.service.outlook import LiveModel
from nirscene.service.service import Service
from nirscene.store.errors import MissingError
from nirscene.web.answers import Answer, RegionsAnswer, answer_of
from nirscene.web.pictures import OVERLAYS, LiveView
from nirscene.web.site import Site, TheService, TheSetup, TheSite, WhichCamera
from nirscene.web.status import ReadingStatus, Status, reading_status, status_of
from nirscene.web.uploads import as_files

router = APIRouter(tags=["watch"])

_SHORTEST_GAP_S = 0.05  # changes closer together than this are sent as one
_HEARTBEAT_S = 5.0  # the page takes three missed in a row for a lost connection
_STATES_HELD = 1024  # for a viewer that has stalled; one pair can change every region
WhichModel = Annotated[str | None, Query(description="Needed only if there are several")]


@router.get("/status")
async def status(site: TheSite) -> Status:
    return status_of(site)


@router.get("/events", response_class=StreamingResponse)
async def events(site: TheSite) -> StreamingResponse:
    """Server-sent events: `state` when a confirmed state changes, `status` after any change."""
    unbuffered = {"X-Accel-Buffering": "no"}  # or nginx would hold events back
    return StreamingResponse(_stream(site), 200, unbuffered, "text/event-stream")


@router.get("/live/{view}.jpg", response_class=Response)
def live_picture(
    site: TheSite, view: LiveView, recogniser: WhichModel = None, camera: WhichCamera = None
) -> Response:
    """A view of the latest pair. Naming a recogniser names its camera too.

    A model with regions draws one at a time: name it as `RECOGNISER/REGION`.
    """
    recogniser, region = split_name(recogniser) if recogniser else (recogniser, None)
    service, outlook = site.service, site.service.outlook()
    recogniser = recogniser and service.folder.name_of(recogniser)
    drawer = _model(service, recogniser, camera) if view in OVERLAYS else None
    if live := drawer or (camera is None and outlook.models.get(recogniser or "")):
        seen = live.camera
    elif camera is None and (stored := service.recognisers.get(recogniser or "")):
        seen = outlook.cameras.get(stored.camera)
    else:
        seen = outlook.cameras.get(service.setups.named(camera).key)
    if seen is None or seen.reading is None:
        raise MissingError("The camera has given no pair yet")
    return Response(site.pictures.jpeg(seen.reading, view, drawer, region), media_type="image/jpeg")


@router.post("/live/refresh")
def refresh(setup: TheSetup) -> ReadingStatus:
    """Take a pair now, without waiting for the view to change."""
    return reading_status(setup.take_pair())


@router.post("/classify")
def classify(
    service: TheService,
    visible: UploadFile,
    nir: UploadFile | None = None,
    recogniser: WhichModel = None,
    aligned: bool = False,
) -> RegionsAnswer | Answer:
    """Classify an uploaded pair. It is not kept, and changes no state."""
    live = _model(service, recogniser)
    with as_files([visible, nir] if nir and live.model.needs_nir else [visible]) as paths:
        pair = read_for(PairFiles(*paths), live.model.settings)
    if live.camera and live.camera.has_nir:
        live.model.require_halves(pair)
    return answer_of(live.model.classify_pair(pair, register=not aligned))


def _model(service: Service, name: str | None, camera: str | None = None) -> LiveModel:
    models = service.outlook().models
    if camera is not None:
        key = service.setups.named(camera).key
        models = {each.name: each for each in models.values() if each.camera_key == key}
    if name is None and len(models) > 1:
        raise InputError(f"Say which recogniser: {', '.join(sorted(models))}")
    chosen = service.folder.name_of(name) if name else next(iter(models), "")
    if chosen in models:
        return models[chosen]
    raise MissingError(f"There is no model called {name!r}" if name else "There is no model yet")


async def _stream(site: Site) -> AsyncIterator[str]:
    """One viewer's events. A stalled viewer pauses at a `yield`, and delays nobody else."""
    service, changed = site.service, asyncio.Event()
    wake = partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
    unsent = deque[str](maxlen=_STATES_HELD)  # as text, since an event holds its pictures

    def hear(event: object) -> None:
        if isinstance(event, StateChange):
            unsent.append(json.dumps(event.as_dict(), ensure_ascii=False, separators=(",", ":")))
        wake()

    with service.events.listen(hear):
        while not site.closing:
            changed.clear()
            while unsent:
                yield f"event: state\ndata: {unsent.popleft()}\n\n"
            yield f"event: status\ndata: {status_of(site).model_dump_json()}\n\n"
            await asyncio.sleep(_SHORTEST_GAP_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _HEARTBEAT_S)

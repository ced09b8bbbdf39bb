"""The routes, the page and the guard as one ASGI application."""

import errno
import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from nirscene.device.errors import RigError
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.regions import RegionEditor
from nirscene.store.disk import failure_in_words
from nirscene.store.errors import ConflictError, DiskFullError, MissingError
from nirscene.web.access import Access
from nirscene.web.errors import ReportErrors
from nirscene.web.guard import Guard, refusal
from nirscene.web.routes import (
    journal,
    move,
    mqtt,
    pairings,
    pairs,
    questions,
    regions,
    setup,
    teach,
    trash,
    unusual,
    watch,
)
from nirscene.web.site import Site
from nirscene.web.status import VERSION
from nirscene.web.uploads import DropStalledUploads

_STATUS_CODES = {MissingError: 404, ConflictError: 409, RigError: 503, DiskFullError: 507}

mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which stops modules


def build_application(site: Site, access: Access) -> Guard:
    api = FastAPI(
        title="nirscene",
        version=VERSION,
        description='A refusal is `{"detail": "what is wrong"}`.',
        openapi_url="/api/openapi.json",
        servers=[{"url": ".."}],  # relative, as all the page's addresses are, for a proxy's prefix
        docs_url=None,  # both viewers load scripts from the internet
        redoc_url=None,
    )
    api.state.site, api.state.regions = site, RegionEditor(site.service)
    api.add_middleware(ReportErrors, failures=site.service.events.failures)
    for routes in (
        watch,
        journal,
        teach,
        regions,
        unusual,
        pairs,
        questions,
        pairings,
        trash,
        move,
        mqtt,
        setup,
    ):
        api.include_router(routes.router, prefix="/api")
    api.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    @api.exception_handler(NirsceneError)
    async def refuse(_: Request, error: NirsceneError) -> Response:
        codes = (code for kind, code in _STATUS_CODES.items() if isinstance(error, kind))
        return refusal(next(codes, 400), str(error))

    @api.exception_handler(ClientDisconnect)
    async def let_go(_: Request, __: ClientDisconnect) -> Response:
        return refusal(400, "The upload broke off")

    @api.exception_handler(OSError)
    async def report(_: Request, error: OSError) -> Response:
        return refusal(507 if error.errno == errno.ENOSPC else 500, failure_in_words(error))

    @api.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> Response:
        # FastAPI's own answer repeats the input, which may be a password.
        faults = [
            (".".join(map(str, fault["loc"][1:])), fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()
        ]
        return refusal(422, "; ".join(f"{key}: {why}" if key else why for key, why in faults))

    return Guard(DropStalledUploads(api), access)

"""A recogniser's regions, and the still frames on which they are drawn and labelled."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from nirscene.offline.images import encode_image
from nirscene.pipeline.settings import Region
from nirscene.service.regions import RegionEditor
from nirscene.web.routes.pairs import Moves
from nirscene.web.site import Body, Named

router = APIRouter(prefix="/recognisers/{name}", tags=["regions"])


async def _editor(request: Request) -> RegionEditor:
    editor: RegionEditor = request.app.state.regions
    return editor


TheEditor = Annotated[RegionEditor, Depends(_editor)]


class Box(Region, Body):
    """In fractions of a held frame."""


class Frame(BaseModel):
    id: str
    time: datetime
    width: int
    height: int
    answers: dict[str, str | None] | None = Field(description="The live model's, by region")


class Labels(Body):
    labels: dict[str, str] = Field(description="Each region's class; leave out unclear ones")


@router.put("/regions/{region}", status_code=204)
def put_region(
    editor: TheEditor,
    name: str,
    region: str,
    box: Box,
    frame: Annotated[str, Query(description="The held frame that it was drawn on")] = "",
) -> None:
    """Add a region, or move it. The live model answers for it at once, without training."""
    editor.put(name, region, box, frame)


@router.patch("/regions/{region}", status_code=204)
def rename_region(editor: TheEditor, name: str, region: str, new: Named) -> None:
    editor.rename(name, region, new.name)


@router.delete("/regions/{region}", status_code=204)
def remove_region(editor: TheEditor, name: str, region: str) -> None:
    """Its examples and its journal stay."""
    editor.remove(name, region)


@router.post("/frames", status_code=201)
def hold_frame(
    editor: TheEditor,
    name: str,
    fresh: Annotated[bool, Query(description="False: the camera's latest pair will do")] = True,
) -> Frame:
    """Hold a pair still, to draw or label on. The service holds the three last used."""
    frame = editor.hold(name, fresh=fresh)
    height, width = frame.pair.rgb.shape[:2]
    result = frame.result
    answers = {region: one.label for region, one in result.regions.items()} if result else None
    return Frame(id=frame.id, time=frame.pair.time, width=width, height=height, answers=answers)


@router.get("/frames/{frame}.jpg", response_class=Response)
def frame_picture(editor: TheEditor, name: str, frame: str) -> Response:
    """The held frame, turned back to the aim for which the regions were drawn."""
    pair = editor.held(name, frame).steadied
    lit = pair.rgb if pair.nir is None or pair.rgb.any() else pair.nir
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(encode_image(lit, ".jpg"), 200, headers, "image/jpeg")


@router.post("/frames/{frame}/labels")
def label_regions(editor: TheEditor, name: str, frame: str, given: Labels) -> Moves:
    """Make an example of each labelled region. Post the answer to `moves` to undo it."""
    return Moves(places=editor.label(name, frame, given.labels))

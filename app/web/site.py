"""What the routes work on, and how they ask for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request
from pydantic import ConfigDict

from nirscene.live.simulation import Simulation
from nirscene.offline.pairing import printable
from nirscene.pipeline.validation import Strict
from nirscene.service.service import Service
from nirscene.store.recogniser import Recogniser
from nirscene.web.pictures import LivePictures


class Body(Strict):
    """A request's JSON."""

    model_config = ConfigDict(defer_build=False)  # FastAPI wraps it at once


@dataclass
class Site:
    service: Service
    simulation: Simulation | None = None
    pictures: LivePictures = field(default_factory=LivePictures)
    scene_held: bool = False
    closing: bool = False

    @cached_property
    def scene_folders(self) -> list[str]:
        """The folder of each simulated scene, which is usually its class."""
        scenes = self.simulation.scenes if self.simulation else ()
        return [printable(scene.visible.absolute().parent.name) for scene in scenes]


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]


async def _service(site: TheSite) -> Service:
    return site.service


TheService = Annotated[Service, Depends(_service)]


async def _recogniser(service: TheService, name: str) -> Recogniser:
    return service.recogniser(name)


TheRecogniser = Annotated[Recogniser, Depends(_recogniser)]

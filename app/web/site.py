"""The state that all routes share, and the FastAPI dependencies that hand it to them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import ConfigDict

from nirscene.live.simulation import Simulation
from nirscene.offline.pairing import printable
from nirscene.pipeline.validation import Strict
from nirscene.service.question_desk import QuestionDesk
from nirscene.service.service import Service
from nirscene.service.setup import Setup
from nirscene.store.recogniser import Recogniser
from nirscene.web.pictures import LivePictures


class Body(Strict):
    """The base of every JSON request body."""

    model_config = ConfigDict(defer_build=False)  # FastAPI needs the schema when a route is made


class Named(Body):
    """A recogniser's or a class's name, in a request or an answer."""

    name: str


@dataclass
class Site:
    """One running web server's service, and what the server keeps beside it."""

    service: Service
    simulation: Simulation | None = None
    pictures: LivePictures = field(default_factory=LivePictures)
    scene_held: bool = False  # a viewer chose the simulated scene
    closing: bool = False  # tells the event streams to end

    def __post_init__(self) -> None:
        self.questions = QuestionDesk(self.service)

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
WhichCamera = Annotated[str | None, Query(description="Its name. Default: the first camera")]


async def _setup(service: TheService, camera: WhichCamera = None) -> Setup:
    return service.setups.named(camera)


TheSetup = Annotated[Setup, Depends(_setup)]


async def _recogniser(service: TheService, name: str) -> Recogniser:
    return service.recogniser(name)


TheRecogniser = Annotated[Recogniser, Depends(_recogniser)]

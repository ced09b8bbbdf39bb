"""The answer to `GET /api/status`, which the event stream also sends after each change."""

from datetime import UTC, datetime
from importlib.metadata import version

from pydantic import BaseModel, Field

from nirscene.live.events import Notice, Reading
from nirscene.pipeline.manifest import Summary
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import Region
from nirscene.service.mqtt_link import MqttStatus
from nirscene.service.service import Service
from nirscene.service.training import Training
from nirscene.store.collection import DATASET, INBOX, TRASH
from nirscene.store.recogniser import Recogniser
from nirscene.web.answers import Answer
from nirscene.web.site import Site

VERSION = version("nirscene")


class RigStatus(BaseModel):
    ok: bool
    layer: str | None = Field(description="The part at fault")
    message: str
    activity: str | None = Field(description="What keeps it from recognising, such as calibration")
    source: str = Field(description="The camera, with any password starred")
    has_nir: bool
    switcher: str
    moves: int = Field(description="How often the filter has moved since the start")
    notices: list[Notice] = Field(description="What works, but not as it should")


class ReadingStatus(BaseModel):
    number: int
    time: datetime
    dark_bands: tuple[str, ...]
    timings_ms: dict[str, float]


class ModelStatus(BaseModel):
    preset: str
    bands: str
    roi: Region | None
    classes: tuple[str, ...]
    summary: Summary


class Teaching(BaseModel):
    """A recogniser's stored pairs, and the settings that its next training will use."""

    preset: str
    bands: str
    roi: Region | None
    examples: dict[str, int]
    labels: list[str] = Field(description="The classes, then any others of an uploaded model")
    inbox: int
    trash: int
    out_of_date: bool = Field(description="The live model was not trained on exactly these")
    edits: int = Field(description="Changes whenever the stored pairs do")
    model_time: datetime | None
    has_previous_model: bool


class RecogniserStatus(BaseModel):
    name: str
    state: str | None = Field(description="The steady state; null without a model")
    result: Answer | None = Field(description="The answer for the latest pair alone")
    withheld: str | None = Field(description="Why there is no result")
    model: ModelStatus | None
    teaching: Teaching | None = Field(description="Null for a model given with --model")


class SimulationStatus(BaseModel):
    folders: list[str]
    showing: str
    held: bool


class Status(BaseModel):
    version: str = VERSION
    time: datetime = Field(description="Now, by this machine's clock")
    rig: RigStatus
    reading: ReadingStatus | None
    recognisers: list[RecogniserStatus]
    last_change: datetime | None = Field(description="The time of the journal's newest entry")
    training: Training | None
    mqtt: MqttStatus
    problems: list[str]
    simulation: SimulationStatus | None


def status_of(site: Site) -> Status:
    service, loop = site.service, site.service.loop
    reading, health = loop.latest, loop.health
    names = sorted({*loop.models, *service.recognisers})
    return Status(
        time=datetime.now(UTC),
        rig=RigStatus(
            ok=health.ok,
            layer=health.layer,
            message=health.message,
            activity=service.setup.activity,
            source=loop.settings.camera.shown_source,
            has_nir=loop.source.has_nir,
            switcher=loop.settings.switcher.kind,
            moves=loop.source.moves,
            notices=list(loop.notices),
        ),
        reading=reading_status(reading) if reading else None,
        recognisers=[recogniser_status(service, name) for name in names],
        last_change=service.journal.last_change,
        training=service.trainer.latest,
        mqtt=service.mqtt.status,
        problems=service.problems,
        simulation=_simulation_status(site),
    )


def reading_status(reading: Reading) -> ReadingStatus:
    return ReadingStatus(
        number=reading.number,
        time=reading.time,
        dark_bands=reading.pair.dark_bands,
        timings_ms=reading.timings_ms,
    )


def recogniser_status(service: Service, name: str) -> RecogniserStatus:
    reading, model = service.loop.latest, service.loop.models.get(name)
    result = reading.results.get(name) if reading and model else None
    stored = service.recognisers.get(name)
    return RecogniserStatus(
        name=name,
        state=service.loop.states.get(name),
        result=Answer.of(result) if result else None,
        withheld=reading.withheld.get(name) if reading and model else None,
        model=_model_status(model) if model else None,
        teaching=_teaching(stored) if stored else None,
    )


def _model_status(model: Model) -> ModelStatus:
    return ModelStatus(
        preset=model.settings.preset,
        bands=model.manifest.bands,
        roi=model.settings.roi,
        classes=model.classes,
        summary=model.summary,
    )


def _teaching(recogniser: Recogniser) -> Teaching:
    collection, shelf, settings = recogniser.collection, recogniser.shelf, recogniser.settings
    edits, sizes = collection.edits, collection.sizes()
    # A model trained here may still hold a class that was since renamed or removed on purpose.
    uploaded = shelf.model.classes if shelf.model and not shelf.lesson else ()
    return Teaching(
        preset=settings.preset,
        bands=settings.bands,
        roi=settings.roi,
        examples={label: sizes[f"{DATASET}/{label}"] for label in collection.classes},
        labels=list(dict.fromkeys([*collection.classes, *uploaded])),
        inbox=sizes[INBOX],
        trash=sizes[TRASH],
        out_of_date=recogniser.out_of_date,
        edits=edits,
        model_time=datetime.fromtimestamp(shelf.saved_s, UTC) if shelf.model else None,
        has_previous_model=shelf.has_previous,
    )


def _simulation_status(site: Site) -> SimulationStatus | None:
    if site.simulation is None:
        return None
    folders = site.scene_folders
    return SimulationStatus(
        folders=sorted(set(folders)), showing=folders[site.simulation.index], held=site.scene_held
    )

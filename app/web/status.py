"""The answer to `GET /api/status`, which the event stream also sends after each change."""

from datetime import UTC, datetime
from importlib.metadata import version

from pydantic import BaseModel, Field

from nirscene.live.cameras import MAIN
from nirscene.live.events import Notice, Reading
from nirscene.live.region_states import region_states
from nirscene.live.snapshot import Snapshot
from nirscene.pipeline.manifest import Summary
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Result
from nirscene.pipeline.settings import Region, UnusualSettings
from nirscene.service.mqtt_link import MqttStatus
from nirscene.service.outlook import LiveModel, Outlook
from nirscene.service.service import Service
from nirscene.service.training import Training
from nirscene.store.binary_sensor import BinarySensor
from nirscene.store.identity import id_from_name
from nirscene.store.places import DATASET, INBOX, TRASH
from nirscene.store.recogniser import Recogniser
from nirscene.web.answers import Answer, RegionsAnswer, answer_of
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


class CameraStatus(BaseModel):
    name: str
    rig: RigStatus
    reading: ReadingStatus | None
    simulated: bool = Field(description="Whether `simulation` is about this camera")


class ModelStatus(BaseModel):
    preset: str
    bands: str
    roi: Region | None
    classes: tuple[str, ...]
    classes_now: dict[str, str | None] = Field(description="What Teach now calls each of them")
    summary: Summary


class NamedRegion(Region):
    name: str


class RegionStatus(BaseModel):
    name: str
    state: str = Field(description="The confirmed state")
    box: Region = Field(description="Where it lies in the latest pair, if the camera was knocked")


class Teaching(BaseModel):
    """A recogniser's stored pairs, and the settings that its next training will use."""

    preset: str
    bands: str
    roi: Region | None
    regions: list[NamedRegion] | None = Field(description="Null unless it is for many regions")
    binary_sensor: BinarySensor | None
    unusual: UnusualSettings | None = Field(description="Null unless it reports what is unusual")
    examples: dict[str, int]
    class_ids: dict[str, str] = Field(description="Each outlasts a rename, and can stand for it")
    labels: list[str] = Field(description="The classes, then any others of an uploaded model")
    inbox: int
    trash: int
    out_of_date: bool = Field(description="The live model was not trained on exactly these")
    edits: int = Field(description="Changes whenever the stored pairs do")
    model_time: datetime | None
    has_previous_model: bool


class RecogniserStatus(BaseModel):
    id: str = Field(description="Outlasts a rename. An address takes it in place of the name")
    name: str
    camera: str | None = Field(description="Its camera's name; null if that is not running")
    state: str | None = Field(description="Its state, or the counts in words; null untaught")
    regions: list[RegionStatus]
    counts: dict[str, int] | None = Field(description="Null while no region is in any class")
    result: RegionsAnswer | Answer | None = Field(
        description="The answer for the latest pair alone"
    )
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
    has_camera: bool = Field(description="False under `nirscene teach`, which shows recordings")
    cameras: list[CameraStatus]
    rig: RigStatus = Field(description="Of the first camera")
    reading: ReadingStatus | None = Field(description="Of the first camera")
    recognisers: list[RecogniserStatus]
    last_change: datetime | None = Field(description="The time of the journal's newest entry")
    training: Training | None
    mqtt: MqttStatus
    problems: list[str]
    simulation: SimulationStatus | None


def status_of(site: Site) -> Status:
    service, outlook = site.service, site.service.outlook()
    activities, simulation = service.setups.activities, site.simulation
    cameras = [
        CameraStatus(
            name=camera.name,
            rig=_rig_status(camera, activities.get(key)),
            reading=reading_status(camera.reading) if camera.reading else None,
            simulated=simulation is not None
            and key == MAIN
            and camera.settings.camera.kind == "pi",
        )
        for key, camera in outlook.cameras.items()
    ]
    names = sorted({*outlook.models, *service.recognisers})
    return Status(
        time=datetime.now(UTC),
        has_camera=service.has_camera,
        cameras=cameras,
        rig=cameras[0].rig,
        reading=cameras[0].reading,
        recognisers=[recogniser_status(service, outlook, name) for name in names],
        last_change=service.journal.last_change,
        training=service.trainer.latest,
        mqtt=service.mqtt.status,
        problems=service.problems,
        simulation=_simulation_status(site),
    )


def _rig_status(camera: Snapshot, activity: str | None) -> RigStatus:
    return RigStatus(
        ok=camera.health.ok,
        layer=camera.health.layer,
        message=camera.health.message,
        activity=activity,
        source=camera.settings.camera.shown_source,
        has_nir=camera.has_nir,
        switcher=camera.settings.switcher.kind,
        moves=camera.moves,
        notices=list(camera.notices),
    )


def reading_status(reading: Reading) -> ReadingStatus:
    return ReadingStatus(
        number=reading.number,
        time=reading.time,
        dark_bands=reading.pair.dark_bands,
        timings_ms=reading.timings_ms,
    )


def recogniser_status(service: Service, outlook: Outlook, name: str) -> RecogniserStatus:
    live, stored = outlook.models.get(name), service.recognisers.get(name)
    camera = live.camera if live else outlook.cameras.get(stored.camera) if stored else None
    reading = live.reading if live else None
    result = reading.results.get(name) if reading else None
    return RecogniserStatus(
        id=service.folder.ids.get(name) or id_from_name(name),
        name=name,
        camera=camera.name if camera else None,
        state=live.state if live else None,
        regions=_region_statuses(live, result) if live else [],
        counts=live.counts if live else None,
        result=answer_of(result) if result else None,
        withheld=reading.withheld.get(name) if reading else None,
        model=_model_status(live.model, stored) if live else None,
        teaching=_teaching(stored) if stored else None,
    )


def _region_statuses(live: LiveModel, result: Result | None) -> list[RegionStatus]:
    pose, states = result.pose if result else None, region_states(live.name, live.states)
    return [
        RegionStatus(name=name, state=states[name], box=pose.region_now(box) if pose else box)
        for name, box in live.model.settings.regions.items()
    ]


def _model_status(model: Model, stored: Recogniser | None) -> ModelStatus:
    return ModelStatus(
        preset=model.settings.preset,
        bands=model.manifest.bands,
        roi=model.settings.roi,
        classes=model.classes,
        classes_now=stored.shelf.classes_now(stored.collection) if stored else {},
        summary=model.summary.model_copy(update={"held_out": ()}),  # too long for every event
    )


def _teaching(recogniser: Recogniser) -> Teaching:
    collection, shelf, settings = recogniser.collection, recogniser.shelf, recogniser.settings
    edits, sizes = collection.edits, collection.sizes()
    # A model trained here may still hold a class that was since removed on purpose.
    uploaded = {} if shelf.lesson else shelf.classes_now(collection)
    regions = [NamedRegion(name=name, **box.model_dump()) for name, box in settings.regions.items()]
    return Teaching(
        preset=settings.preset,
        bands=settings.bands,
        roi=settings.roi,
        regions=regions if recogniser.has_regions else None,
        binary_sensor=recogniser.binary_sensor,
        unusual=settings.unusual if recogniser.finds_unusual else None,
        examples={label: sizes[f"{DATASET}/{label}"] for label in collection.classes},
        class_ids=collection.class_ids,
        labels=[*collection.classes, *(name for name, now in uploaded.items() if now is None)],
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

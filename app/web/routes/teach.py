"""Recognisers, their classes and their models."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from nirscene.offline.export.network import best_preset_at_hand, why_unavailable
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.settings import Region
from nirscene.service.report import Report, confirm_label, report_on
from nirscene.store.binary_sensor import BinarySensor, DeviceClass
from nirscene.store.recogniser import Recogniser, checked_settings
from nirscene.web.routes.pairs import Moves
from nirscene.web.site import Body, Named, TheRecogniser, TheService
from nirscene.web.status import RecogniserStatus, recogniser_status

router = APIRouter(tags=["teach"])


class Choices(Body):
    """For the next training. A key that is left out stays as it is."""

    preset: Literal["scene", "fused", "place"] = Field(default_factory=best_preset_at_hand)
    bands: Literal["auto", "rgb"] = "auto"
    roi: Region | None = None


class NewRecogniser(Choices):
    preset: Literal["scene", "fused", "place", "unusual"] = Field(  # type: ignore[assignment]
        default_factory=best_preset_at_hand
    )
    name: str
    camera: str | None = Field(None, description="Its name. Default: the first camera")
    classes: tuple[str, ...] = ()
    regions: dict[str, Region] | None = Field(None, description="Even {} makes it one for many")


class RecogniserEdit(Choices):
    name: str | None = None
    camera: str | None = None


class BinaryChoice(Body):
    device_class: DeviceClass
    on: str = Field(description="The class for which it is on")


class Confirmation(Body):
    confirmed: bool


class Preset(BaseModel):
    name: str
    unavailable: str | None = Field(None, description="Why it cannot be trained on this machine")


@router.get("/presets")
def list_presets() -> list[Preset]:
    """The best choice for most uses comes first."""
    fused = Preset(name="fused", unavailable=why_unavailable())
    return [fused, Preset(name="scene"), Preset(name="place")]


@router.post("/recognisers", status_code=201)
def create(service: TheService, new: NewRecogniser) -> RecogniserStatus:
    unused = {"regions"} if new.regions is None else set()
    settings = new.model_dump(exclude={"name", "camera", "classes", *unused})
    recogniser = service.create(new.name, new.classes, settings, new.camera)
    return recogniser_status(service, service.outlook(), recogniser.name)


@router.patch("/recognisers/{name}", status_code=204)
def change(service: TheService, name: str, changes: RecogniserEdit) -> None:
    """Rename the recogniser, give it another camera, or choose settings for its next training."""
    choices = changes.model_dump(include=changes.model_fields_set - {"name", "camera"})

    def apply(recogniser: Recogniser) -> None:
        checked_settings(recogniser.values | choices)  # both before anything is changed
        service.setups.named(changes.camera)
        if changes.name not in (None, recogniser.name):
            recogniser = service.rename(name, str(changes.name))
        if changes.camera is not None:
            service.move_to_camera(recogniser.name, changes.camera)
        if choices:
            recogniser.configure(choices)

    service.edit(name, apply, during_training=True)


@router.delete("/recognisers/{name}", status_code=204)
def delete(service: TheService, name: str) -> None:
    """Move the recogniser to the trash, with its examples and models."""
    service.delete(name)


@router.post("/recognisers/{name}/classes", status_code=201)
def add_class(service: TheService, name: str, new: Named) -> Named:
    added = service.edit(name, lambda it: it.collection.add_class(new.name), during_training=True)
    return Named(name=added)


@router.patch("/recognisers/{name}/classes/{label}", status_code=204)
def rename_class(service: TheService, name: str, label: str, new: Named) -> None:
    service.edit(name, lambda it: it.rename_class(label, new.name))


@router.delete("/recognisers/{name}/classes/{label}")
def remove_class(service: TheService, name: str, label: str) -> Moves:
    """Its examples go to the trash. To undo, add the class again and post the answer to `moves`."""
    return Moves(places=service.edit(name, lambda it: it.collection.remove_class(label)))


@router.put("/recognisers/{name}/binary-sensor", status_code=204)
def set_binary_sensor(service: TheService, name: str, chosen: BinaryChoice) -> None:
    """Also show it in Home Assistant as a binary sensor, or one for each region."""

    def choose(recogniser: Recogniser) -> None:
        sensor, model = BinarySensor(**chosen.model_dump()), recogniser.shelf.model
        if not (model and sensor.on_among(model.classes)):
            raise InputError(
                f"That needs a trained model of two classes, one of them {chosen.on!r}"
            )
        recogniser.set_binary_sensor(sensor)

    service.edit(name, choose, during_training=True)


@router.delete("/recognisers/{name}/binary-sensor", status_code=204)
def remove_binary_sensor(service: TheService, name: str) -> None:
    service.edit(name, lambda it: it.set_binary_sensor(None), during_training=True)


@router.post("/recognisers/{name}/train", status_code=202, response_class=Response)
def train(service: TheService, name: str) -> None:
    """Start training. `training` in the status follows it, and the model goes live when done."""
    service.train(name)


@router.post("/training/prepare", status_code=204)
def prepare_training(service: TheService) -> None:
    """Start the training process ahead of time. It ends if five minutes bring no work."""
    service.trainer.get_ready()


@router.delete("/training", status_code=204)
def cancel_training(service: TheService) -> None:
    service.trainer.cancel()


@router.post("/recognisers/{name}/model/previous", status_code=204)
def use_previous_model(service: TheService, name: str) -> None:
    """The live model and the one before it change places."""
    service.go_back(name)


@router.get("/recognisers/{name}/report")
def report(recogniser: TheRecogniser) -> Report:
    """What the training of the live model found out."""
    return report_on(recogniser)


@router.patch("/recognisers/{name}/report/suspects/{pair_id}", status_code=204)
def confirm_suspect(service: TheService, name: str, pair_id: str, said: Confirmation) -> None:
    """Say that a doubted example's label is right. Later trainings remember it."""
    confirm = partial(confirm_label, pair_id=pair_id, is_right=said.confirmed)
    service.edit(name, confirm, during_training=True)

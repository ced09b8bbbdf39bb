"""Recognisers, their classes and their models."""

from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response, UploadFile
from fastapi.responses import StreamingResponse

from nirscene.pipeline.settings import Region
from nirscene.web.routes.pairs import Moves
from nirscene.web.site import Body, TheRecogniser, TheService
from nirscene.web.status import RecogniserStatus, recogniser_status

router = APIRouter(tags=["teach"])


class Choices(Body):
    """For the next training. A key that is left out stays as it is."""

    preset: Literal["scene", "place"] = "scene"
    bands: Literal["auto", "rgb"] = "auto"
    roi: Region | None = None


class NewRecogniser(Choices):
    name: str
    classes: tuple[str, ...] = ()


class Name(Body):
    name: str


@router.post("/recognisers", status_code=201)
def create(service: TheService, new: NewRecogniser) -> RecogniserStatus:
    settings = new.model_dump(exclude={"name", "classes"})
    return recogniser_status(service, service.create(new.name, new.classes, settings).name)


@router.patch("/recognisers/{name}", status_code=204)
def choose(service: TheService, name: str, choices: Choices) -> None:
    with service.editing(name, during_training=True) as recogniser:
        recogniser.configure(choices.model_dump(include=choices.model_fields_set))


@router.delete("/recognisers/{name}", status_code=204)
def erase(service: TheService, name: str) -> None:
    """Erase the recogniser with its examples and models, for good."""
    service.erase(name)


@router.post("/recognisers/{name}/classes", status_code=201)
def add_class(service: TheService, name: str, new: Name) -> Name:
    with service.editing(name, during_training=True) as recogniser:
        return Name(name=recogniser.collection.add_class(new.name))


@router.patch("/recognisers/{name}/classes/{label}", status_code=204)
def rename_class(service: TheService, name: str, label: str, new: Name) -> None:
    with service.editing(name) as recogniser:
        recogniser.collection.rename_class(label, new.name)


@router.delete("/recognisers/{name}/classes/{label}")
def remove_class(service: TheService, name: str, label: str) -> Moves:
    """Its examples go to the trash. To undo, add the class again and post the answer to `moves`."""
    with service.editing(name) as recogniser:
        return Moves(places=recogniser.collection.remove_class(label))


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


@router.post("/recognisers/{name}/model", status_code=204)
def upload_model(service: TheService, recogniser: TheRecogniser, file: UploadFile) -> None:
    service.install(recogniser.name, file.file.read(), file.filename or "the upload")


@router.get("/recognisers/{name}/model", response_class=Response)
def download_model(recogniser: TheRecogniser) -> Response:
    headers = _saved_as(f"{recogniser.name}.nirscene")
    return Response(recogniser.shelf.content(), 200, headers, "application/octet-stream")


@router.get("/recognisers/{name}/dataset.zip", response_class=StreamingResponse)
def download_dataset(recogniser: TheRecogniser) -> StreamingResponse:
    """`dataset/` and `settings.yaml`, ready for `nirscene train`."""
    headers = _saved_as(f"{recogniser.name}.zip")
    return StreamingResponse(recogniser.archive(), 200, headers, "application/zip")


def _saved_as(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}

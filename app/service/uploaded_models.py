"""Put a model file from elsewhere live."""

import io
import zipfile
from contextlib import suppress
from typing import BinaryIO

from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.service.service import Service
from nirscene.store.identity import id_from_name
from nirscene.store.names import free_recogniser_name
from nirscene.store.recogniser import Recogniser, choices_of
from nirscene.store.shelf import checked_model

MAX_MODEL_BYTES = 24 << 20  # unpacked: one upload must not exhaust a Pi's memory


def read_model(file: BinaryIO) -> bytes:
    """The content of an uploaded model file, unless it is too large to open here."""
    size = file.seek(0, io.SEEK_END)
    if size <= MAX_MODEL_BYTES:
        with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):  # opening it says why
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    if size > MAX_MODEL_BYTES:
        raise InputError(
            f"An uploaded model may unpack to at most {MAX_MODEL_BYTES >> 20} MB; "
            "run it with 'nirscene run --model FILE'"
        )
    file.seek(0)
    return file.read()


def install(service: Service, name: str, content: bytes, file_name: str) -> None:
    """Make it the live model of the recogniser `name`."""
    model = checked_model(content, file_name)

    def put_on_shelf(recogniser: Recogniser) -> None:
        if model.settings.regions and not recogniser.has_regions:
            raise InputError(f"{file_name} is for many regions: upload it as a new recogniser")
        _refuse_if_it_cannot_answer(model, file_name, service, recogniser)
        recogniser.shelf.install_opened(model, content)

    service.edit(name, put_on_shelf)


def create_from_model(
    service: Service, name: str, content: bytes, file_name: str, camera: str | None = None
) -> Recogniser:
    """A new recogniser around it. If the name is taken, it gets a number."""
    model = checked_model(content, file_name)

    def fill(recogniser: Recogniser) -> None:
        _refuse_if_it_cannot_answer(model, file_name, service, recogniser)
        for label in model.classes[: 1 if recogniser.finds_unusual else None]:
            with suppress(InputError):  # too many, or a name that no folder can have
                recogniser.collection.ensure_class(label, id_from_name(label))
        recogniser.shelf.install_opened(model, content)

    name = free_recogniser_name(name, service.folder.names)
    return service.create(name, (), choices_of(model), camera, fill)


def _refuse_if_it_cannot_answer(
    model: Model, file_name: str, service: Service, recogniser: Recogniser
) -> None:
    sees_only_colour = service.has_camera and not service.camera_has_nir(recogniser)
    if sees_only_colour and not model.manifest.answers_without_nir:
        raise InputError(
            f"{file_name} cannot answer without NIR, which this camera does not give. "
            "Upload its examples and train here, or set up the camera's filter first"
        )

"""New examples: from the camera, or from an uploaded dataset."""

from nirscene.pipeline.errors import InputError
from nirscene.service.service import Service
from nirscene.store.importing import Imported, UnpackedDataset, import_frames, import_pairs
from nirscene.store.names import topic_level
from nirscene.store.recogniser import Recogniser
from nirscene.store.stored import StoredPair


def capture(service: Service, recogniser: Recogniser, label: str) -> StoredPair:
    """Take a fresh pair as an example of `label`."""
    if not service.has_camera:
        raise InputError("There is no camera to capture with. Answer questions instead")
    if recogniser.has_regions:
        raise InputError("A whole frame is no example here. Label its regions instead")
    place = recogniser.collection.lasting_place_of(label)
    with service.collector.skipping(recogniser):  # or the inbox would keep the same pair
        pair = service.setups[recogniser.camera].take_pair().pair
        pair.require_light()
        stored = recogniser.collection.add(pair, place, {"captured": True} | pair.notes)
        service.collector.settle(recogniser, pair)
    service.examples_changed(recogniser.id)
    return stored


def add_dataset(
    service: Service, name: str, dataset: UnpackedDataset, camera: str | None
) -> tuple[str, Imported]:
    """Add it to the recogniser `name`, made on `camera` if need be. Returns the stored name too.

    A class or a recogniser that it would leave empty is not made.
    """
    level = topic_level(service.folder.name_of(name))
    for recogniser in service.recognisers.values():
        if topic_level(recogniser.name) == level:
            outcome = _import(service, recogniser, dataset)
            return recogniser.name, outcome
    recogniser = service.create(name, (), dataset.settings, camera)
    try:
        outcome = _import(service, recogniser, dataset)
    finally:
        if not recogniser.collection.classes:
            service.erase(service.delete(recogniser.id))
    return recogniser.name, outcome


def _import(service: Service, recogniser: Recogniser, dataset: UnpackedDataset) -> Imported:
    if "regions" in dataset.settings and not recogniser.has_regions:
        raise InputError("These are cut-outs of regions: upload them as a new recogniser")
    has_nir = service.camera_has_nir(recogniser) and dataset.has_nir
    with recogniser.collection.adding_classes(dataset.classes) as places:
        placed = ((files, places[c]) for c, batch in dataset.classes.items() for files in batch)
        outcome = import_pairs(recogniser, placed, has_nir)
    service.edit(recogniser.id, lambda it: import_frames(it, dataset.frames), during_training=True)
    service.examples_changed(recogniser.id)
    outcome.refused += map(str, dataset.passed_over)
    return outcome

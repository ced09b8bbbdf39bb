"""Which folder of `dataset/` holds each class.

The store keeps a class in one folder, `dataset/CLASS`. People also copy in datasets whose classes
lie below `rgb/` and `nir/`, or below `train/` and `test/`. Those upper folders are called layers
here, and start-up turns `dataset/LAYER/CLASS` into `dataset/CLASS/LAYER`.
"""

import secrets
from pathlib import Path

from nirscene.offline import layout
from nirscene.offline.pairing import is_picture, printable
from nirscene.store.disk import subfolders
from nirscene.store.steps import Step


def class_homes(dataset: Path) -> dict[str, Path]:
    """Each class's folder, by the class's name. Of two Unicode spellings, NFC is taken."""
    layers = set(_layered(dataset).values())
    folders = [folder for folder in subfolders(dataset) if folder not in layers]
    folders.sort(key=lambda folder: folder.name == printable(folder.name))
    return dict(sorted({printable(folder.name): folder for folder in folders}.items()))


def steps_to_gather(dataset: Path, set_aside: Path) -> list[Step]:
    """The moves that bring all the pictures of each class into its one folder.

    What is then left of a layer, such as a README, goes into `set_aside`.
    """
    homes, layered, batch = class_homes(dataset), _layered(dataset), secrets.token_hex(4)
    layers = sorted(set(layered.values()))
    if any(layer.is_symlink() for layer in layers):  # folders outside the store are not ours
        return []
    # A Mac spells "é" as two characters, so one name can have two folders.
    respelt = [f for f in subfolders(dataset) if f not in layers and f not in homes.values()]
    known = {layout.class_key(label): home / f"copied-{batch}" for label, home in homes.items()}
    steps = []
    for folder in (*respelt, *layered):
        home = known.setdefault(layout.class_key(folder.name), dataset / printable(folder.name))
        steps.append(Step("move", folder, home / folder.parent.relative_to(dataset)))
    return steps + [Step("move", layer, set_aside / f"{layer.name}-{batch}") for layer in layers]


def _layered(dataset: Path) -> dict[Path, Path]:
    """Each class folder that lies below a layer, with the uppermost such layer."""
    if not dataset.is_dir():
        return {}
    parts = layout.find_parts(dataset)
    classes = layout.class_folders({*parts.train, *parts.test, dataset})
    below = [f for folders in classes.values() for f in folders if f.parent != dataset]
    layers = {folder: dataset / folder.relative_to(dataset).parts[0] for folder in below}
    # Pictures of its own show that a folder called `train` holds trains.
    classes_after_all = {top for top in set(layers.values()) if any(map(is_picture, top.iterdir()))}
    return {
        folder: top
        for folder, top in sorted(layers.items())
        if top not in classes_after_all and not any(folder in other.parents for other in layers)
    }

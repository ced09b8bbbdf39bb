"""The public Python interface, reached as `nirscene.NAME`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.errors import InputError, ModelError, NirsceneError, SettingsError
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import as_pair
from nirscene.pipeline.registration import Alignment, align
from nirscene.pipeline.result import Described, Explanation, Result
from nirscene.pipeline.settings import Settings, resolve_settings

if TYPE_CHECKING:
    from nirscene.offline.recordings.catalogue import Recording

__all__ = [
    "Alignment", "Described", "Explanation", "InputError", "Model", "ModelError", "NirsceneError",
    "Result", "SettingsError", "ask", "load", "read_pair", "register", "train",
]  # fmt: skip

PathLike = str | os.PathLike[str]


def load(path: PathLike, threads: int = 1) -> Model:
    """Open a model file. Nothing in the file is unpickled or extracted to disk.

    Args:
        path: a file written by `Model.save`, by `nirscene train` or by the web page.
        threads: how many cores onnxruntime may use for one call. More than one helps `fused`.
            OpenCV follows `cv2.setNumThreads` instead.

    Returns:
        The model, checked and ready for its first picture.

    Raises:
        ModelError: the file is missing, damaged, too large or from a newer release.
        SettingsError: `threads` is less than 1.

    Example:
        >>> nirscene.load("gate.nirscene").classes
        ('open', 'shut')
    """
    return Model.load(path, threads)


def register(rgb: Any, nir: Any, *, seed: Alignment | None = None) -> Alignment:
    """Find the shift, turn and scale that lay the NIR half of a pair over the visible half.

    `Model.classify` does this by itself. Call it to share one alignment among several models, or
    to warp the pictures yourself.

    Args:
        rgb: (H, W, 3) in R G B order, or (H, W) grey; uint8, uint16, or floats from 0 to 1.
        nir: (h, w), likewise. It may be of another size, but must have about the same shape.
        seed: the last result from the same rig. It is tried first, which saves the search.

    Returns:
        The alignment. A pair that cannot be aligned is no error: `accepted` is then False.

    Raises:
        InputError: an array has the wrong shape, type or size.

    Example:
        >>> alignment = nirscene.register(rgb, nir)
        >>> results = [model.classify(rgb, nir, register=alignment) for model in models]
    """
    return align(as_pair(rgb, nir), seed)


def read_pair(path: PathLike, *, bit_depth: int | None = None) -> tuple[Bytes, Bytes | None]:
    """Read an image file and its partner, which is found by name.

    Args:
        path: either half of a pair, such as `a_rgb.jpg` or `nir/a.png`; a four-band TIFF; or a
            lone image.
        bit_depth: how many bits of a 16-bit file are used. By default it is the least of 10, 12
            and 16 that holds the image's largest value.

    Returns:
        `(rgb, nir)`, upright and uint8. `rgb` is (H, W, 3) in R G B order. `nir` is (h, w), or
        None for a lone image. They are not aligned.

    Raises:
        InputError: a file is missing, damaged or too large, a NIR image has no visible partner,
            or several files could be the partner.

    Example:
        >>> rgb, nir = nirscene.read_pair("photos/open/monday_rgb.jpg")
    """
    from nirscene.offline import images, pairing

    if Path(path).is_dir():
        raise InputError(f"{path}: a folder, not an image")
    [found] = pairing.find_pairs([Path(path)])
    if isinstance(found, pairing.Problem):
        raise InputError(str(found))
    pair = images.read_pair(found, bit_depth=bit_depth)
    return pair.rgb, pair.nir


def train(
    dataset: PathLike,
    preset: str | None = None,
    *,
    config: PathLike | Mapping[str, Any] | None = None,
    seed: int | None = None,
    aligned: bool = False,
    progress: Callable[[str, int, int], None] | None = None,
    unlabelled: PathLike | None = None,
) -> Model:
    """Train a model on labelled pictures, using every core.

    Args:
        dataset: a folder with one subfolder of pairs, or of colour pictures, for each class.
            For one model of many regions it holds `regions.csv`, `labels.csv` and `frames/`.
        preset: `fused`, `scene`, `unusual`, `place`, `msift-paper` or `isift-paper`. By default
            it is the one that `config` names, or else `fused`; or `scene` if that one's network
            cannot be had, which `summary.notes` then says. `unusual` takes one class.
        config: settings that override the preset's, as a YAML file or a mapping.
        seed: for training's random choices. It overrides the seed in `config`.
        aligned: True if the halves of each pair are aligned already, which skips registration.
        progress: called with the current step's name, how much of it is done, and its total.
        unlabelled: a folder of more pictures or videos from the same camera, for `fused` and
            `scene` to learn from by their own guesses. `summary` counts none of those.

    Returns:
        The model, not yet saved. Its `summary` says how training went.

    Raises:
        InputError: the dataset has unreadable or unpaired files, or too few classes or examples;
            or `fused` was asked for, and its network cannot be had.
        SettingsError: a preset or setting is unknown, out of range, or needs NIR that is absent.

    Example:
        >>> model = nirscene.train("photos", config={"roi": {"left": 0.5}})
        >>> model.save("gate.nirscene")
    """
    from nirscene.offline.training import trainer
    from nirscene.offline.work import no_progress

    settings, notes = trainable_settings(preset, config, seed)
    progress, recordings = progress or no_progress, []
    if unlabelled is not None:
        if not settings.encoder_names:
            raise SettingsError(
                f"the {settings.preset} preset cannot learn from unlabelled pictures"
            )
        recordings = _recordings_in(Path(unlabelled))
    return trainer.train(
        Path(dataset),
        settings,
        aligned=aligned,
        progress=progress,
        notes=notes,
        unlabelled=recordings,
    )


def ask(
    dataset: PathLike,
    unlabelled: PathLike,
    count: int = 5,
    *,
    config: PathLike | Mapping[str, Any] | None = None,
) -> list[Path]:
    """Choose the unlabelled pictures whose labels would teach a model most.

    Move each into its class's folder and ask again; some twenty answers are usually enough.

    Args:
        dataset: the examples so far, as for `train`. Three a class are enough.
        unlabelled: a folder of pictures or pairs. Videos and unreadable files are passed over.
        count: how many to choose.
        config: the settings that training will use; only `roi` and `bands` matter here.

    Returns:
        Up to `count` paths in `unlabelled`, best first. A pair is named by its visible half.

    Raises:
        InputError: the dataset cannot be read, or `unlabelled` is missing or holds nothing to read.

    Example:
        >>> to_label = nirscene.ask("photos/", ".", count=3)
    """
    from nirscene.offline.questions.folders import choose_pictures

    settings, _ = trainable_settings(None, config)
    return choose_pictures(Path(dataset), _recordings_in(Path(unlabelled)), count, settings)


def _recordings_in(path: Path) -> "list[Recording]":
    from nirscene.offline.recordings.catalogue import find_recordings

    catalogue = find_recordings([path])
    if not catalogue.recordings:
        raise InputError(str(next(iter(catalogue.problems), f"{path}: no pictures or videos")))
    return catalogue.recordings


def settings_from(
    preset: str | None, config: PathLike | Mapping[str, Any] | None, seed: int | None = None
) -> Settings:
    """The settings that were asked for: `config` overrides the preset, and `seed` both."""
    return resolve_settings(preset, *_overrides(config, seed))


def trainable_settings(
    preset: str | None, config: PathLike | Mapping[str, Any] | None, seed: int | None = None
) -> tuple[Settings, tuple[str, ...]]:
    """`settings_from`, and notes for the user. This fetches the default preset's network.

    If that cannot be had and nothing asked for it, the settings are those of `scene`.
    """
    from nirscene.offline.export.network import default_weights

    overrides, source = _overrides(config, seed)
    settings = resolve_settings(preset, overrides, source)
    if not preset and not overrides.keys() & {"preset", "head", "encoders", "network"}:
        try:
            default_weights()
        except InputError as error:
            note = f"Using the scene preset, as fused's network cannot be had: {error}."
            return resolve_settings("scene", overrides, source), (note,)
    return settings, ()


def _overrides(
    config: PathLike | Mapping[str, Any] | None, seed: int | None
) -> tuple[dict[str, Any], str]:
    """The settings to put on top of a preset's, and what errors should call them."""
    from nirscene.config import read_yaml

    source = "settings"
    if config is not None and not isinstance(config, Mapping):
        config, source = read_yaml(Path(config)), str(config)
    return {**(config or {}), **({} if seed is None else {"seed": seed})}, source

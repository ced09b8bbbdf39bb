"""The public Python interface, reached as `nirscene.NAME`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.errors import InputError, ModelError, NirsceneError, SettingsError
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import as_pair
from nirscene.pipeline.registration import Alignment, align
from nirscene.pipeline.result import Described, Explanation, Result
from nirscene.pipeline.settings import Settings, resolve_settings

__all__ = [
    "Alignment", "Described", "Explanation", "InputError", "Model", "ModelError", "NirsceneError",
    "Result", "SettingsError", "load", "read_pair", "register", "train",
]  # fmt: skip

PathLike = str | os.PathLike[str]


def load(path: PathLike, threads: int = 1) -> Model:
    """Open a model file. `threads` is how many cores one call may use."""
    return Model.load(path, threads)


def register(rgb: Any, nir: Any, *, seed: Alignment | None = None) -> Alignment:
    """Fit the similarity from visible to NIR pixels. `seed`, the last result, is tried first."""
    return align(as_pair(rgb, nir), seed)


def read_pair(path: PathLike, *, bit_depth: int | None = None) -> tuple[Bytes, Bytes | None]:
    """`(rgb, nir)` as uint8, from the name of either half; `nir` is None for a lone image."""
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
) -> Model:
    """Train on `dataset/<class>/...`.

    `config` is a YAML file or a mapping of settings. `aligned` skips registration. `progress` is
    called with the step's name, how much of it is done, and its total.
    """
    from nirscene.offline.training import trainer
    from nirscene.offline.work import no_progress

    settings = settings_from(preset, config, seed)
    return trainer.train(Path(dataset), settings, aligned=aligned, progress=progress or no_progress)


def settings_from(
    preset: str | None, config: PathLike | Mapping[str, Any] | None, seed: int | None = None
) -> Settings:
    """The preset, then `config`, then `seed`."""
    from nirscene.config import read_yaml

    source = "settings"
    if config is not None and not isinstance(config, Mapping):
        config, source = read_yaml(Path(config)), str(config)
    overrides = {**(config or {}), **({} if seed is None else {"seed": seed})}
    return resolve_settings(preset, overrides, source)

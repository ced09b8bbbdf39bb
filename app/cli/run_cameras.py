"""Which cameras `nirscene run` watches: those that are saved, and those that its options name."""

from pathlib import Path

import typer

from nirscene.cli.rig_options import chosen_settings, split_name
from nirscene.device.settings import RigSettings
from nirscene.live.camera_files import CameraFiles, fitted_in
from nirscene.live.cameras import MAIN
from nirscene.offline.band_names import fold_name
from nirscene.store.names import camera_key, topic_level


def chosen_cameras(
    options: list[str], config: Path | None, simulate: Path | None, files: CameraFiles | None
) -> tuple[dict[str, RigSettings], list[str]]:
    """The settings of each camera by its key, and why any saved camera is left out.

    The main camera is the one without a name. Beside `--camera NAME=SOURCE` it runs only if it was
    asked for or set up, since by default it is a Pi camera, which most machines lack.
    """
    given = [split_name(option) for option in options]
    unnamed = [source for name, source in given if name is None]
    named = [(name, source) for name, source in given if name is not None]
    if len(unnamed) > 1:
        raise typer.BadParameter("give each of several cameras a name, as in --camera gate=SOURCE")
    if len({fold_name(name) for name, _ in named}) < len(named):
        raise typer.BadParameter("two cameras have the same name")

    main = chosen_settings(config, unnamed, simulate)
    asked_for = bool(unnamed or simulate)
    main_runs = asked_for or (not main.removed and (not named or _is_set_up(main)))
    main = main.changed(removed=False) if main.removed else main
    cameras = {MAIN: main} if main_runs else {}
    faults = files.add_others(cameras) if files else []

    taken = {MAIN} if asked_for else set()
    for name, source in named:
        free = {key: settings for key, settings in cameras.items() if key not in taken}
        key = _saved_as(name, free)
        if key is not None:
            settings = cameras[key]
        elif MAIN not in taken and source == main.camera.source and _may_be_named(main, named):
            key, settings = MAIN, main.changed(name=name)
        else:
            shared = main.model_dump(include={"pace", "steady"}, exclude_unset=True)
            key, settings = camera_key(name, cameras), RigSettings.parse(shared | {"name": name})
        cameras[key] = fitted_in(key, settings.changed(camera={"source": source}), cameras)
        taken.add(key)
    return cameras or {MAIN: main}, faults


def camera_of_model(name: str | None, path: str, cameras: dict[str, RigSettings]) -> str:
    """The key of the camera that `--model NAME=PATH` is for."""
    if name is None and (MAIN in cameras or len(cameras) == 1):
        return min(cameras)
    if name is not None and (key := _saved_as(name, cameras)) is not None:
        return key
    names = ", ".join(settings.shown_name for settings in cameras.values())
    raise typer.BadParameter(f"write --model CAMERA={path}, where CAMERA is one of: {names}")


def _is_set_up(main: RigSettings) -> bool:
    return "source" in main.camera.model_fields_set or main.switcher.kind not in ("none", "manual")


def _may_be_named(main: RigSettings, named: list[tuple[str, str]]) -> bool:
    """Not if another option calls the main camera by the name that it has."""
    return all(fold_name(name) != fold_name(main.shown_name) for name, _ in named)


def _saved_as(name: str, cameras: dict[str, RigSettings]) -> str | None:
    """The key of the camera that has that name, or had it until it was renamed on the page."""
    keys = {fold_name(settings.shown_name): key for key, settings in cameras.items()}
    return keys.get(fold_name(name), topic_level(name) if topic_level(name) in cameras else None)

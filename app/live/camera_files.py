"""Where the settings of each camera are kept, and reading them all."""

from dataclasses import dataclass
from pathlib import Path

from nirscene.device.settings import RigSettings
from nirscene.live.cameras import MAIN, MAX_CAMERAS
from nirscene.live.settings_file import load_settings
from nirscene.offline.band_names import fold_name
from nirscene.offline.dataset import check_class_name
from nirscene.pipeline.errors import NirsceneError, SettingsError


@dataclass(frozen=True)
class CameraFiles:
    """`main` holds the main camera's settings, and `folder` a `KEY.yaml` for each other camera."""

    main: Path
    folder: Path

    def path_of(self, key: str) -> Path:
        return self.main if key == MAIN else self.folder / f"{key}.yaml"

    def add_others(self, cameras: dict[str, RigSettings]) -> list[str]:
        """Read `folder` into `cameras`, by key. Returns a sentence for each file passed over."""
        faults = []
        for path in sorted(self.folder.glob("[!.]*.yaml")):
            try:
                settings = load_settings(path)
                settings = settings.changed(name=settings.name or path.stem)
                if not settings.removed:
                    cameras[path.stem] = fitted_in(path.stem, settings, cameras)
            except NirsceneError as error:
                faults.append(f"The camera in {path.name} is not running: {error}")
        return faults


def fitted_in(key: str, settings: RigSettings, cameras: dict[str, RigSettings]) -> RigSettings:
    """The settings with their name as it is kept, if they may stand under `key` among `cameras`."""
    if settings.name is not None:
        settings = settings.changed(name=check_class_name(settings.name))
    others = [other for other_key, other in cameras.items() if other_key != key]
    if len(others) >= MAX_CAMERAS:
        raise SettingsError(f"The limit is {MAX_CAMERAS} cameras")
    for other in others:
        if fold_name(other.shown_name) == fold_name(settings.shown_name):
            raise SettingsError(f"There is already a camera called {other.shown_name!r}")
        if _device_of(settings) and _device_of(settings) == _device_of(other):
            raise SettingsError(f"That is the camera called {other.shown_name!r}")
    return settings


def _device_of(settings: RigSettings) -> str | None:
    """The device that the camera needs for itself alone."""
    camera = settings.camera
    return {"pi": f"pi {camera.number}", "usb": camera.source}.get(camera.kind)

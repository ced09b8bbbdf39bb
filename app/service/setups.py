"""Adding, finding and removing the service's cameras, with their saved settings."""

from collections.abc import Mapping
from typing import Any

from nirscene.device.settings import RigSettings
from nirscene.live.camera_files import CameraFiles, fitted_in
from nirscene.live.cameras import MAIN, Cameras
from nirscene.live.settings_file import load_settings, save_settings
from nirscene.live.sources import source_for
from nirscene.pipeline.errors import SettingsError
from nirscene.service.setup import Setup, with_changes
from nirscene.store.errors import ConflictError, MissingError
from nirscene.store.names import camera_key


class Setups:
    """A `Setup` for each camera. Any thread may read; one at a time may add, remove or reload."""

    def __init__(self, cameras: Cameras, files: CameraFiles, faults: list[str]) -> None:
        self.files = files
        self.faults = faults  # why any saved camera is not running
        self._cameras = cameras
        self._setups = {key: self._setup_for(key) for key in cameras.loops}  # replaced, not changed

    def __getitem__(self, key: str) -> Setup:
        if setup := self._setups.get(key):
            return setup
        raise MissingError("Its camera is not running. Choose another under Teach, Options")

    @property
    def activities(self) -> dict[str, str | None]:
        return {key: setup.activity for key, setup in self._setups.items()}

    def named(self, name: str | None) -> Setup:
        """Without a name, the first camera."""
        for _, setup in sorted(self._setups.items()):
            if name in (None, setup.settings.shown_name):
                return setup
        raise MissingError(f"There is no camera called {name!r}")

    def add(self, values: Mapping[str, Any]) -> Setup:
        """Save and start a camera. `values` are its settings, which must include a name."""
        settings = with_changes(RigSettings(), values)
        if settings.name is None:
            raise SettingsError("Give the camera a name")
        key = camera_key(settings.name, self._setups)
        settings = self._fitted_in(key, settings)
        save_settings(settings, self.files.path_of(key))
        return self._start(key, settings)

    def remove(self, key: str) -> None:
        """Stop a camera, and forget its settings and its password."""
        self[key].refuse_if_busy()
        if len(self._setups) == 1:
            raise ConflictError("That is the only camera. Change its settings, or add another")
        path = self.files.path_of(key)
        if key == MAIN:  # with no file it would be back at the next start, as a Pi camera
            save_settings(RigSettings(removed=True), path)
        else:
            path.unlink(missing_ok=True)
        path.with_name(f"{path.name}.bak").unlink(missing_ok=True)
        self._stop(key)

    def refuse_if_busy(self) -> None:
        for setup in self._setups.values():
            setup.refuse_if_busy()

    def start_restored(self, keys: list[str]) -> list[Setup]:
        """Follow the settings files of `keys`, which a restore has replaced.

        Returns the cameras that were running already, and have yet to `reload`.
        """
        running = []
        for key in sorted(keys, reverse=True):  # the main camera goes only once others have come
            path = self.files.path_of(key)
            not_running = f"The camera in {path.name} is not running"
            self.faults = [fault for fault in self.faults if not fault.startswith(not_running)]
            try:
                settings = load_settings(path)
                if settings.removed:
                    if key in self._setups and len(self._setups) > 1:
                        self._stop(key)
                elif key in self._setups:
                    running.append(self._setups[key])
                else:
                    self._start(key, self._fitted_in(key, settings))
            except SettingsError as error:
                self.faults.append(f"{not_running}: {error}")
        return running

    def _fitted_in(self, key: str, settings: RigSettings) -> RigSettings:
        return fitted_in(key, settings, {k: setup.settings for k, setup in self._setups.items()})

    def _start(self, key: str, settings: RigSettings) -> Setup:
        self._cameras.add(key, source_for(settings))
        self._setups = self._setups | {key: self._setup_for(key)}
        return self._setups[key]

    def _stop(self, key: str) -> None:
        self._setups = {other: setup for other, setup in self._setups.items() if other != key}
        self._cameras.remove(key)

    def _setup_for(self, key: str) -> Setup:
        loop, path = self._cameras.loops[key], self.files.path_of(key)
        return Setup(key, loop, path, lambda settings: self._fitted_in(key, settings))

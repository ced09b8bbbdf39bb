"""Changing, checking and calibrating one camera while the service holds it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from nirscene.device.address import STARS, kind_of
from nirscene.device.doctor import Check
from nirscene.device.settings import RigSettings
from nirscene.device.source import Source
from nirscene.device.sources.checks import calibrate_source, check_source
from nirscene.live.events import Changed, Reading
from nirscene.live.loop import LiveLoop
from nirscene.live.settings_file import load_settings, save_settings
from nirscene.pipeline.errors import SettingsError
from nirscene.store.errors import ConflictError

PAIR_TIMEOUT_S = 30
_T = TypeVar("_T")


class Setup:
    """Each call blocks until the loop has done it. `changes` hold only the keys that change.

    `fitted_in` refuses settings that clash with another camera's.
    """

    def __init__(
        self,
        key: str,
        loop: LiveLoop,
        settings_path: Path,
        fitted_in: Callable[[RigSettings], RigSettings],
    ) -> None:
        self.key, self.path = key, settings_path
        self.activity: str | None = None
        self.settings = loop.snapshot.settings  # but never those that are only being tried
        self._loop, self._fitted_in = loop, fitted_in
        self._one_at_a_time = Lock()

    def refuse_if_busy(self) -> None:
        """Raise `ConflictError` during a check, a calibration or a change of settings."""
        if self.activity:
            raise self._busy()

    def take_pair(self) -> Reading:
        self.refuse_if_busy()
        future = self._loop.request_pair()
        try:
            return future.result(PAIR_TIMEOUT_S)
        except TimeoutError:
            future.cancel()
            raise ConflictError(f"The camera gave no picture within {PAIR_TIMEOUT_S} s") from None

    def check(self, changes: Mapping[str, Any] | None = None) -> list[Check]:
        """Check the camera as it would be with `changes`, which are not kept."""

        def job(source: Source) -> list[Check]:
            if not changes:
                return check_source(source)
            saved = source.settings
            tried = with_changes(saved, changes).changed(name=saved.name)
            self._loop.configure(self._fitted_in(tried))
            try:
                return check_source(self._loop.source)
            finally:
                self._loop.configure(saved)

        return self._do("being checked", job)

    def calibrate(self) -> RigSettings:
        return self._do("being calibrated", lambda source: self._adopt(calibrate_source(source)))

    def change(self, changes: Mapping[str, Any]) -> RigSettings:
        return self._do(
            "being set up", lambda source: self._adopt(with_changes(source.settings, changes))
        )

    def reload(self) -> None:
        """Apply a settings file that was restored from the page.

        The present camera stays if the file would cost it its password, or names a local file.
        """

        def job(source: Source) -> None:
            restored, present = load_settings(self.path), source.settings.camera
            camera = restored.camera
            starred = STARS in camera.source and STARS in present.shown_source
            if camera.source != present.source and (camera.kind == "file" or starred):
                self._adopt(restored.changed(camera={"source": present.source}))
            else:
                self._use(self._fitted_in(restored))

        self._do("being set up", job)

    def _adopt(self, settings: RigSettings) -> RigSettings:
        settings = self._fitted_in(settings)
        save_settings(settings, self.path)
        self._use(settings)
        return settings

    def _use(self, settings: RigSettings) -> None:
        self._loop.configure(settings)
        self.settings = settings

    def _do(self, activity: str, job: Callable[[Source], _T]) -> _T:
        if not self._one_at_a_time.acquire(blocking=False):
            raise self._busy()
        try:
            self.activity = activity
            self._loop.events.publish(Changed())
            return self._loop.submit(job).result()
        finally:
            self.activity = None
            self._one_at_a_time.release()
            self._loop.events.publish(Changed())

    def _busy(self) -> ConflictError:
        return ConflictError(f"The rig is {self.activity or 'busy'}; try again when that is done")


def with_changes(settings: RigSettings, changes: Mapping[str, Any]) -> RigSettings:
    """`changes` come over the network, so they may name no file, nor borrow the saved password."""
    changed = settings.changed(**changes)
    if changed.removed:
        raise SettingsError("To remove a camera, use `DELETE /api/cameras/NAME`")
    source = changed.camera.source
    if source in (settings.camera.source, settings.camera.shown_source):
        return changed.changed(camera={"source": settings.camera.source})
    if kind_of(source) == "file":
        raise SettingsError(
            "`camera.source` must be pi, a USB camera such as /dev/video0, or an address that "
            "begins with rtsp:// or http://. A video file can be named only on the command line"
        )
    if STARS in source:
        raise SettingsError("`camera.source` has changed, so type its password again")
    return changed

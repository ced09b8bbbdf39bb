"""What `doctor` and `calibrate` do, for a rig that the service holds."""

from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from nirscene.device.rig import Rig
from nirscene.device.settings import RigSettings
from nirscene.live.calibrate import calibrate
from nirscene.live.doctor import Check, run_checks
from nirscene.live.events import Reading
from nirscene.live.loop import LiveLoop
from nirscene.live.settings_file import save_settings
from nirscene.store.errors import ConflictError

PAIR_TIMEOUT_S = 30
_T = TypeVar("_T")


class Setup:
    """Each call blocks until the rig has done it."""

    def __init__(self, loop: LiveLoop, settings_path: Path, changed: Callable[[], None]) -> None:
        self.activity: str | None = None
        self._loop, self._path, self._changed = loop, settings_path, changed
        self._one_at_a_time = Lock()

    def take_pair(self) -> Reading:
        if self.activity:
            raise self._busy()
        future = self._loop.request_pair()
        try:
            return future.result(PAIR_TIMEOUT_S)
        except TimeoutError:
            future.cancel()
            raise ConflictError(f"The rig gave no pair within {PAIR_TIMEOUT_S} s") from None

    def check(self) -> list[Check]:
        return self._do("being checked", run_checks)

    def calibrate(self) -> RigSettings:
        return self._do("being calibrated", lambda rig: self._adopt(rig, calibrate(rig)))

    def change(self, changes: Mapping[str, Any]) -> RigSettings:
        return self._do(
            "being set up", lambda rig: self._adopt(rig, rig.settings.changed(**changes))
        )

    def _adopt(self, rig: Rig, settings: RigSettings) -> RigSettings:
        save_settings(settings, self._path)
        rig.configure(settings)
        return settings

    def _do(self, activity: str, job: Callable[[Rig], _T]) -> _T:
        if not self._one_at_a_time.acquire(blocking=False):
            raise self._busy()
        try:
            self.activity = activity
            self._changed()
            return self._loop.submit(job).result()
        finally:
            self.activity = None
            self._one_at_a_time.release()
            self._changed()

    def _busy(self) -> ConflictError:
        return ConflictError(f"The rig is {self.activity or 'busy'}; try again when that is done")

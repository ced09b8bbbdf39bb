"""What `nirscene run` prints, and tells systemd, as things happen."""

from nirscene.cli.output import say, show, show_json
from nirscene.cli.recognise import in_words
from nirscene.live.cameras import Cameras
from nirscene.live.events import CameraNotice, Health, Reading, StateChange
from nirscene.live.systemd import Notifier
from nirscene.pipeline.errors import NirsceneError
from nirscene.pipeline.states import CAMERA_FAULT


class RunOutput:
    """In a `series` (`--pairs`) every pair is printed; otherwise only the changes of state.

    It stops a camera at a fault that waiting will not mend. The command then ends with `error`.
    """

    def __init__(self, cameras: Cameras, *, as_json: bool, series: bool, has_page: bool) -> None:
        self.systemd = Notifier()
        self.error: Exception | None = None
        self._cameras = cameras
        self._as_json, self._series, self._has_page = as_json, series, has_page
        self._withheld: dict[str, dict[str, str]] = {}  # by camera and model
        self._refused = False  # the only source was an unreadable file: its error is all the output

    def tell(self, event: object) -> None:
        if self._refused:
            return
        try:
            if isinstance(event, Health):
                self._tell_health(event)
            elif isinstance(event, CameraNotice):
                say(self._about(event.camera, event.notice.message))
            elif isinstance(event, Reading):
                self._tell_reading(event)
            elif isinstance(event, StateChange) and not (self._as_json or self._series):
                show(f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}  {event.model}: {event.state}")
        except OSError as error:  # such as a pipe whose reader has ended
            self.error = error
            for loop in self._cameras.loops.values():
                loop.stop()

    def _tell_health(self, health: Health) -> None:
        loops = self._cameras.loops.values()
        message = self._about(health.camera, health.message or "The camera works again.")
        self._refused = health.layer == "file" and len(loops) == 1
        if self._is_final(health):
            self.error = NirsceneError(message)
            for loop in loops:
                if loop.snapshot.name == health.camera:
                    loop.stop()
        if len(loops) > 1 or not self._is_final(health):
            say(message)
            faults = [loop.snapshot.health for loop in loops if not loop.snapshot.health.ok]
            status = self._about(faults[0].camera, faults[0].message) if faults else "Watching"
            self.systemd.send(f"STATUS={status}")
        if self._as_json and not (health.ok or self._refused):
            fault = {"state": CAMERA_FAULT, "layer": health.layer, "error": health.message}
            show_json(fault | {"camera": health.camera})

    def _is_final(self, health: Health) -> bool:
        lasting = health.layer in ("library", "numpy", "file")
        # On the page, another camera can be chosen.
        return self._series or self._refused or (lasting and not self._has_page)

    def _tell_reading(self, reading: Reading) -> None:
        if self._as_json:
            show_json(reading.as_dict())
        elif self._series:
            answers = {name: in_words(result) for name, result in reading.results.items()}
            parts = [
                f"{name}: {answer}, state {reading.state_of(name)}"
                for name, answer in (answers | reading.withheld).items()
            ]
            line = "  ".join([reading.source or f"pair {reading.number}", *parts])
            show(self._about(reading.camera, line))
        elif not (reading.pair.fault or reading.pair.dark_bands):  # those have states of their own
            told = self._withheld.get(reading.camera, {})
            for name, why in reading.withheld.items() - told.items():
                say(f"{name} gives no answer. {why}")
            self._withheld[reading.camera] = reading.withheld

    def _about(self, camera: str, text: str) -> str:
        return f"{camera}: {text}" if len(self._cameras.loops) > 1 else text

"""What `nirscene run` prints, and tells systemd, as things happen."""

from nirscene.cli.output import say, show, show_json
from nirscene.cli.recognise import in_words
from nirscene.live.events import Health, Notice, Reading, StateChange
from nirscene.live.loop import LiveLoop
from nirscene.live.systemd import Notifier
from nirscene.pipeline.states import CAMERA_FAULT


class RunOutput:
    """In a `series` (`--pairs`) every pair is printed; otherwise only the changes of state."""

    def __init__(self, loop: LiveLoop, *, as_json: bool, series: bool, has_page: bool) -> None:
        self.systemd = Notifier()
        self.gave_up = False  # it stopped the loop, at a fault that waiting will not mend
        self._loop, self._as_json, self._series, self._has_page = loop, as_json, series, has_page
        self._withheld: dict[str, str] = {}

    def tell(self, event: object) -> None:
        if isinstance(event, Health):
            self._tell_health(event)
        elif isinstance(event, Notice):
            say(event.message)
        elif isinstance(event, Reading):
            self._tell_reading(event)
        elif isinstance(event, StateChange) and not (self._as_json or self._series):
            show(f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}  {event.model}: {event.state}")

    def _tell_health(self, health: Health) -> None:
        # A missing library is final too, unless there is a page on which to choose another camera.
        if self._series or (health.layer in ("library", "numpy") and not self._has_page):
            self.gave_up = True
            self._loop.stop()
        else:
            say(health.message or "The camera works again.")
            self.systemd.send(f"STATUS={health.message or 'Watching'}")
        if self._as_json and not health.ok:
            show_json({"state": CAMERA_FAULT, "layer": health.layer, "error": health.message})

    def _tell_reading(self, reading: Reading) -> None:
        if self._as_json:
            show_json(reading.as_dict())
        elif self._series:
            answers = {name: in_words(result) for name, result in reading.results.items()}
            parts = [
                f"{name}: {answer}, state {reading.states[name]}"
                for name, answer in (answers | reading.withheld).items()
            ]
            show("  ".join([reading.source or f"pair {reading.number}", *parts]))
        elif not (reading.pair.fault or reading.pair.dark_bands):  # those have states of their own
            for name, why in reading.withheld.items() - self._withheld.items():
                say(f"{name} gives no answer. {why}")
            self._withheld = reading.withheld

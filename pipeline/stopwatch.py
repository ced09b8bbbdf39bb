"""Time spent in each stage of one call."""

from time import perf_counter


class Stopwatch:
    """Starts when it is made. `laps_ms` holds the time charged to each stage."""

    def __init__(self) -> None:
        self.laps_ms: dict[str, float] = {}
        self._last_s = perf_counter()

    def lap(self, stage: str) -> None:
        """Charge the time since the last lap to `stage`."""
        now_s = perf_counter()
        self.laps_ms[stage] = self.laps_ms.get(stage, 0.0) + 1000 * (now_s - self._last_s)
        self._last_s = now_s

"""A camera's own stage timings and pair rate."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from nirscene.live.events import Health, Reading
from nirscene.live.loop import LiveLoop
from nirscene.pipeline.errors import NirsceneError

WARM_UP_PAIRS = 2  # for exposure to settle and kernels to load


@dataclass(frozen=True)
class Timings:
    """What `nirscene bench` reports."""

    pair_ms: float  # from one pair to the next, on the source's clock
    pairs_per_s: float
    stages_ms: dict[str, float]  # medians; a model's stages are named `model: stage`


def time_pairs(loop: LiveLoop, pairs: int) -> Timings:
    """Run `loop` continuously for `pairs` timed pairs."""
    loop.configure(loop.source.settings.changed(pace={"mode": "continuous"}))
    laps: dict[str, list[float]] = defaultdict(list)
    times_s = []

    def record(event: Reading | Health) -> None:
        if isinstance(event, Health):
            loop.stop()
        elif event.number > WARM_UP_PAIRS:
            times_s.append(loop.source.hardware.clock.now())
            for stage, ms in event.timings_ms.items():
                laps[stage].append(ms)
            for name, result in event.results.items():
                for stage, ms in result.timings_ms.items():
                    laps[f"{name}: {stage}"].append(ms)
        if len(times_s) > pairs:
            loop.stop()

    with loop.events.listen(record, Reading, Health):
        loop.run()
    if not loop.snapshot.health.ok:
        raise NirsceneError(loop.snapshot.health.message)
    pair_s = (times_s[-1] - times_s[0]) / pairs
    return Timings(1000 * pair_s, 1 / pair_s, {stage: median(ms) for stage, ms in laps.items()})

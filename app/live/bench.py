"""A rig's own stage timings and pair rate."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from nirscene.live.events import Event, Health, Reading
from nirscene.live.loop import LiveLoop
from nirscene.pipeline.errors import NirsceneError

WARM_UP_PAIRS = 2  # for exposure to settle and kernels to load


@dataclass(frozen=True)
class Timings:
    pair_ms: float  # from one pair to the next, on the rig's clock
    pairs_per_s: float
    stages_ms: dict[str, float]  # medians; a model's stages are named `model: stage`


def time_pairs(loop: LiveLoop, pairs: int) -> Timings:
    """Run `loop` continuously for `pairs` timed pairs."""
    rig = loop.rig
    rig.configure(rig.settings.changed(pace={"mode": "continuous"}))
    laps: dict[str, list[float]] = defaultdict(list)
    times_s = []

    def record(event: Event) -> None:
        if isinstance(event, Health) and not event.ok:
            raise NirsceneError(event.message)
        if isinstance(event, Reading) and event.number > WARM_UP_PAIRS:
            times_s.append(rig.clock.now())
            for stage, ms in event.timings_ms.items():
                laps[stage].append(ms)
            for name, result in event.results.items():
                for stage, ms in result.timings_ms.items():
                    laps[f"{name}: {stage}"].append(ms)

    # Pairs are read during the next capture, so the very last is read early and is not timed.
    loop.run(record, pairs=WARM_UP_PAIRS + pairs + 2)
    pair_s = (times_s[pairs] - times_s[0]) / pairs
    return Timings(1000 * pair_s, 1 / pair_s, {stage: median(ms) for stage, ms in laps.items()})

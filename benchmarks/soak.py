"""A week of the whole service on the virtual clock, with a real Mosquitto on loopback.

    python -m benchmarks.soak [--days N] [--day-minutes M] [--synthetic]

Every day brings dusk and an IR lamp, a new view every quarter of an hour, each camera fault, a
broker outage, a retraining and two jumps of the wall clock. The views are real pairs at 640
pixels, unless `--synthetic` asks for small rendered ones. Exits with 1 if a figure misses.
"""

import argparse
import gc
import sys
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import cv2
import httpx
import numpy as np

from benchmarks.broker import Mosquitto, find_mosquitto
from benchmarks.common import EPFL, megabytes, report, written_mb
from benchmarks.rigs import SIZE, simulated_rig
from benchmarks.scenarios import audit_frames
from nirscene.device.simulated.light import Lighting
from nirscene.device.sources.choice import source_of
from nirscene.live import held
from nirscene.live.cameras import MAIN, Cameras
from nirscene.live.events import Reading
from nirscene.mqtt.connector import MqttConnector
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import read_pair
from nirscene.offline.synthetic import SCENES, render_scene
from nirscene.pipeline.states import CAMERA_FAULT
from nirscene.service.memory import share_one_heap
from nirscene.service.service import Service
from nirscene.store.journal_rows import Reader
from nirscene.store.mqtt_settings import MqttSettings
from nirscene.store.places import INBOX
from nirscene.web.server import serving

NAME, CLASSES = "view", ("lake", "street")
DAY_S = 86_400
JUMPS_S = (3600, -3600, 400 * DAY_S, -20_000 * DAY_S, -30)  # from the true time
RECOVERY_S = 130  # a stuck filter is tried once a minute, and the first pair after it is spoilt
# While nothing happens there is only a glance a minute, or a week would take hours.
QUIET_AFTER_S, QUIET_GLANCE_S = 4, 60
REAL_SIZE = (640, 480)
REAL_CLASSES = {"lake": "water", "street": "street"}  # as the dataset calls them
VIEWS_PER_CLASS = 4  # a fixed camera sees each state in only a few ways


class SyntheticViews:
    size = SIZE

    def view(self, name, number):
        """`(rgb, nir)` of a class, or with None of a stranger."""
        strangers = [other for other in SCENES if other not in CLASSES]
        return render_scene(name or strangers[number % len(strangers)], number, SIZE)


class RealViews:
    size = REAL_SIZE

    def __init__(self):
        files = read_dataset(EPFL).files
        self._files = {
            name: [f for f in files if f.visible.parent.name == folder][:VIEWS_PER_CLASS]
            for name, folder in REAL_CLASSES.items()
        }
        self._files[None] = [f for f in files if f.visible.parent.name in ("forest", "indoor")]
        self._random = np.random.default_rng(0)

    def view(self, name, number):
        pair = read_pair(self._files[name][self._random.integers(len(self._files[name]))])
        return [cv2.resize(band, REAL_SIZE) for band in (pair.rgb, pair.nir)]


class Week:
    """`live` runs on the loop's own thread, and yields the hour until which it wants to sleep."""

    def __init__(self, days, day_s, views):
        self.days, self.day_s, self.views = days, day_s, views
        self.rig, self.world = simulated_rig(size=views.size)
        self.world.drop_share = 0.02
        self.said = []
        self.cameras = Cameras(self.said.append)
        self.loop = self.cameras.add(MAIN, source_of(self.rig))
        self.frames = audit_frames(self.rig)
        self.random = np.random.default_rng(0)
        self.counts, self.moves_by_hour, self.midnights = Counter(), Counter(), []
        self.recoveries_s, self.showing, self.jump_s = [], None, 0
        self.seen, self._active_s = None, 0
        self._view_s = max(day_s / 96, 120)  # any faster would outrun the budget of moves

    def play(self, service, broker, page):
        self.service, self.broker, self.page = service, broker, page
        self.collection = service.create(NAME, CLASSES, {}).collection
        clock, script = self.rig.clock, self.live()
        wake_s = change_s = 0

        def heartbeat():
            nonlocal wake_s, change_s
            if clock.now() > self._active_s + QUIET_AFTER_S and self.loop.snapshot.health.ok:
                clock.sleep(min(QUIET_GLANCE_S, wake_s - clock.now(), change_s - clock.now()))
            self.world.optics.lighting = lighting_at(24 * clock.now() / self.day_s % 24)
            self.moves_by_hour[clock.now() // 3600] = self.rig.moves
            if clock.now() >= change_s:
                change_s, self._active_s = change_s + self._view_s, clock.now()
                self.change_view()
            if clock.now() >= wake_s:
                wake_s, self._active_s = next(script) * self.day_s / 24, clock.now()

        with self.loop.events.listen(self.note):
            self.loop.run(heartbeat=heartbeat)

    @property
    def fault_on(self):
        return self.world.fault or self.world.mechanism.stuck

    def live(self):
        for midnight in range(0, 24 * self.days, 24):
            yield midnight + 2
            self.jump_s = self.random.choice(JUMPS_S).item()
            yield from self.fault("unplugged", midnight + 3)
            yield midnight + 6
            self.broker.stop()
            yield from self.fault("stall", midnight + 8)
            yield from self.fault("stuck", midnight + 11)  # only daylight can show it
            yield midnight + 14
            self.broker.start()
            self.jump_s = self.random.choice(JUMPS_S).item()
            yield from self.fault("busy", midnight + 15)
            yield midnight + 22
            self.service.train(NAME)
            yield midnight + 24
            self.take_stock()
        self.loop.stop()
        yield np.inf

    def fault(self, fault, hour):
        yield hour
        if fault == "stuck":
            self.world.mechanism.stuck = True
            self.loop.request_pair()
        else:
            self.world.fault = fault
        if fault == "busy":  # another program can take the camera only while it is closed
            self.loop.submit(lambda source: source.rig.close_camera())
        wrong_before = self.frames["wrong"]
        yield hour + 0.5
        self.counts["unreported"] += self.loop.snapshot.health.ok
        self.world.fault, self.world.mechanism.stuck = None, False
        mended_s = self.rig.clock.now()
        while not self.loop.snapshot.health.ok and self.rig.clock.now() < mended_s + 2 * RECOVERY_S:
            yield 0
        self.recoveries_s.append(self.rig.clock.now() - mended_s)
        if fault == "stuck":  # its frames cannot be right; `note` checks that none is answered
            self.frames["wrong"] = wrong_before

    def change_view(self):
        """Judge the answer for the view that ends, and keep it as an example now and then."""
        state, reading = (
            self.loop.snapshot.states.get(NAME, CAMERA_FAULT),
            self.loop.snapshot.reading,
        )
        if state != CAMERA_FAULT and not self.fault_on:
            kind = "taught" if self.showing else "stranger"
            self.counts[kind] += 1
            self.counts[f"{kind} wrong"] += state in CLASSES and state != self.showing
            self.counts["taught unanswered"] += bool(self.showing) and state not in CLASSES
        missed = self.showing and state != self.showing and self.seen == self.showing
        if missed and self.loop.snapshot.health.ok and not reading.pair.too_dark:
            self.collection.add(reading.pair, self.collection.place_of(self.showing))
        number = self.counts["views"] = self.counts["views"] + 1
        self.showing, self.seen = (*CLASSES, *CLASSES, None)[number % 5], None
        self.world.optics.show(*self.views.view(self.showing, number))
        self.world.delay_frames = self.random.integers(3, 13)
        self.page.get("status").raise_for_status()

    def note(self, event):
        if isinstance(event, Reading):
            self.counts["pairs"] += 1
            self._active_s = self.rig.clock.now()
            self.seen = None if event.pair.fault else self.showing
            self.counts["stuck answers"] += self.world.mechanism.stuck and bool(event.results)

    def take_stock(self):
        self.service.trainer.wait()
        self.counts["untrained"] += self.service.trainer.latest.state != "done"
        self.counts["stale"] += not self.broker_is_current()
        self.midnights.append(usage := measure_usage())
        print(f"day {len(self.midnights)}: {usage}", file=sys.stderr)

    def broker_is_current(self):
        wanted = {f"nirscene/shed/{NAME}/state": self.loop.snapshot.states.get(NAME)}
        wanted["nirscene/shed/availability"] = "online"
        with self.broker.listener() as listener:
            deadline_s = time.monotonic() + 45  # reconnection waits on the real clock
            while not wanted.items() <= listener.seen.items() and time.monotonic() < deadline_s:
                time.sleep(0.05)
            return wanted.items() <= listener.seen.items()


class Usage(NamedTuple):
    resident_mb: float
    objects: int
    threads: int
    descriptors: int
    written_mb: float  # to any file or pipe, by this process and its finished children


def measure_usage():
    gc.collect()
    process = Path("/proc/self")
    return Usage(
        round(megabytes((process / "status").read_text(), "VmRSS"), 1),
        len(gc.get_objects()),
        *(len(list((process / part).iterdir())) for part in ("task", "fd")),
        round(float(written_mb()[0]), 1),
    )


def lighting_at(hour):
    """Daylight with passing clouds, fading to nothing by eight; the IR lamp is always on."""
    dusk = min(max(abs(hour - 12) - 5, 0) / 3, 1)
    daylight = 10 ** (-6 * dusk) * (0.75 + 0.25 * np.sin(20 * hour).item())
    return Lighting(daylight, daylight, lamp_nir=0.02)


def lend_clocks(week):
    """Every loaded module of ours gets the virtual clock, and a wall clock that jumps."""
    began_s, now = time.time(), week.rig.clock.now

    def wall_s():
        return began_s + now() + week.jump_s

    class Jumping(datetime):
        def __new__(cls, *values, **named):
            return datetime(*values, **named)  # a plain one, which can be sent to training

        @staticmethod
        def now(tz=None):
            return datetime.fromtimestamp(wall_s(), tz)

    clocks = {"monotonic": now, "clock_gettime": lambda _: now(), "time": wall_s}
    virtual = SimpleNamespace(**vars(time) | clocks)
    held.LAPSE_S += QUIET_GLANCE_S  # quiet times are skipped, and are no lapse
    for name, module in sys.modules.items():
        if name.startswith("nirscene."):
            for attribute, real, lent in ("time", time, virtual), ("datetime", datetime, Jumping):
                if vars(module).get(attribute) is real:
                    setattr(module, attribute, lent)


def figures(days, day_s, views, scratch):
    week, data = Week(days, day_s, views), scratch / "data"
    lend_clocks(week)
    with (
        Mosquitto(find_mosquitto(), scratch / "broker") as broker,
        Service(week.cameras, data, data / "rig.yaml", week.said.append) as service,
        MqttConnector(service),
        serving(service, None, 0) as page,
        httpx.Client(base_url=f"{page.url}api/", trust_env=False, timeout=60) as http,
    ):
        service.mqtt.configure(MqttSettings(**broker.settings))
        week.play(service, broker, http)
        journalled = len(service.journal.read(Reader.period).changes)
    counts, frames = week.counts, week.frames
    yield f"wrong frames of {frames['all']}", frames["wrong"], 0
    yield f"answers through a stuck filter, of {counts['pairs']} pairs", counts["stuck answers"], 0
    yield f"faults not reported, of {4 * days}", counts["unreported"], 0
    yield "s to recover from a fault, slowest", max(week.recoveries_s), RECOVERY_S
    yield f"trainings that failed, of {days}", counts["untrained"], 0
    yield f"outages after which the broker was out of date, of {days}", counts["stale"], 0
    yield "tracebacks", sum("Traceback" in message for message in week.said), 0
    for kind, outcome, limit in (
        ("taught", "wrong", 5),
        ("taught", "unanswered", 15),  # or a model that never answers would pass
        ("stranger", "wrong", 15),
    ):
        share = counts[f"{kind} {outcome}"] / counts[kind]
        yield f"% of {counts[kind]} {kind} views that ended {outcome}", 100 * share, limit
    yield "moves in the busiest hour", np.diff([0, *week.moves_by_hour.values()]).max(), 120
    # The first two days load and replace the first model.
    growth = Usage(*np.subtract(week.midnights[-1], week.midnights[1]))
    yield "MB of growth since the second day", growth.resident_mb, 5
    yield "Python objects gained", growth.objects, 2000  # the inbox is still filling
    yield "threads gained", growth.threads, 0
    yield "descriptors gained", growth.descriptors, 0
    yield "MB written a day", growth.written_mb / (days - 2), 20
    yield "pairs in the inbox", len(week.collection.pairs(INBOX)), 200
    yield "changes in the journal, a day", journalled / days, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, choices=range(3, 366), default=7, metavar="N")
    parser.add_argument("--day-minutes", type=float, default=DAY_S / 60, metavar="M")
    parser.add_argument("--synthetic", action="store_true")
    options = parser.parse_args()
    share_one_heap()
    views = SyntheticViews() if options.synthetic else RealViews()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(report(figures(options.days, 60 * options.day_minutes, views, Path(scratch))))


if __name__ == "__main__":
    main()

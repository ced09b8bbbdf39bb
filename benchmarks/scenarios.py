"""Things that happen in front of a running rig. The tests play them briefly, benchmarks in full."""

import math
from collections import Counter
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np

from benchmarks.rigs import simulated_rig
from nirscene.device.frames import Band
from nirscene.device.simulated.light import Lighting
from nirscene.device.sources.choice import source_of
from nirscene.live.events import Health, Reading, StateChange
from nirscene.live.loop import LiveLoop
from nirscene.offline.synthetic import render_scene
from nirscene.pipeline.result import Result
from nirscene.pipeline.settings import Region, Settings

SIZE = (240, 180)
SMALLEST_REGION_PX = 8  # that a model accepts


@cache
def view(name):
    return tuple(
        cv2.resize(band, SIZE, interpolation=cv2.INTER_AREA) for band in render_scene(name, 0)
    )


class Stage:
    """A live loop on the virtual clock. `script(stage, time_s)` runs before each pair or glance."""

    def __init__(self, model, script=None, lighting="day", size=SIZE, **changes):
        self.rig, self.world = simulated_rig(lighting, size, **changes)
        self.showing = None
        self.show("street")
        self.events = []  # (time_s, event)
        self._script = script or (lambda stage, time_s: None)
        self.loop = LiveLoop(source_of(self.rig))
        if model:
            self.loop.set_model("view", model)

    def show(self, name):
        if name != self.showing:
            self.world.optics.show(*view(name))
            self.showing = name

    def play(self, seconds):
        def heartbeat():
            self._script(self, self.rig.clock.now())
            if self.rig.clock.now() >= seconds:
                self.loop.stop()

        with self.loop.events.listen(lambda e: self.events.append((self.rig.clock.now(), e))):
            self.loop.run(heartbeat=heartbeat)
        return self

    def timed(self, kind):
        return [(time_s, event) for time_s, event in self.events if isinstance(event, kind)]

    @property
    def states(self):
        return [change.state for _, change in self.timed(StateChange)]

    def reached_s(self, state):
        return max(time_s for time_s, change in self.timed(StateChange) if change.state == state)

    @property
    def first_fault_s(self):
        return min(time_s for time_s, health in self.timed(Health) if not health.ok)

    def readings_between(self, start_s, end_s):
        return [reading for time_s, reading in self.timed(Reading) if start_s < time_s < end_s]


class Scripted:
    """A model that gives `labels` in turn, for ever."""

    needs_nir = True

    def __init__(self, *labels, roi=None, telling_bands=("visible",)):
        self.settings = Settings(roi=roi)
        self.manifest = SimpleNamespace(telling_bands=telling_bands, plain_classes=())
        self.classes = tuple(sorted({label for label in labels if label}))
        self._labels, self._calls = labels, 0

    def classify_pair(self, pair, **_):
        label = self._labels[self._calls % len(self._labels)]
        self._calls += 1
        best = label or self.classes[0]
        return Result(label, best, 1.0, {c: float(c == best) for c in self.classes}, True)


def drifting_light(base):
    """Light that swings fivefold in brightness, and apart in each band, every twenty minutes."""

    def script(stage, time_s):
        level = 5 ** (-0.5 + 0.5 * math.cos(2 * math.pi * time_s / 1200))
        nir_level = level * (1 + 0.2 * math.sin(time_s / 100))
        stage.world.optics.lighting = replace(
            base, visible=base.visible * level, nir=base.nir * nir_level
        )

    return script


def behind_a_hedge(name, shift_px):
    """That view, with a hedge in its left third."""
    bands = [band.copy() for band in view(name)]
    for band, leaves in zip(bands, view("living hedge"), strict=True):
        band[:, : SIZE[0] // 3] = np.roll(leaves, shift_px, (0, 1))[:, : SIZE[0] // 3]
    return bands


def waving_foliage(change_at_s=math.inf):
    """Gusts shake the hedge; behind it a street becomes a lake."""
    random = np.random.default_rng(0)

    def script(stage, time_s):
        reach_px = 1 + round(5 * math.sin(time_s / 17) ** 4)
        shift = random.integers(-reach_px, reach_px + 1, 2)
        name = "street" if time_s < change_at_s else "lake"
        stage.world.optics.show(*behind_a_hedge(name, shift))

    return script


class Yard:
    """A still view with a square bin in it, and a region drawn tightly round that."""

    def __init__(self, background, bin_px=SMALLEST_REGION_PX):
        self._background = background
        height, width = background[1].shape
        self.size = width, height
        left, top = 3 * width // 4, 2 * height // 3
        self._bin = np.s_[top : top + bin_px, left : left + bin_px]
        right, bottom = (left + bin_px) / width, (top + bin_px) / height
        self.region = Region(left=left / width, top=top / height, right=right, bottom=bottom)
        self._outside = np.s_[:, : left - bin_px]

    def view(self, open_in=()):
        """`(rgb, nir)`. In the bands that `open_in` names the bin is open: dark in its top half."""
        bands = [band.copy() for band in self._background]
        for name, band in zip(Band, bands, strict=True):
            bin_ = band[self._bin]
            bin_[: len(bin_) // 2], bin_[len(bin_) // 2 :] = (70 if name in open_in else 190), 130
        return bands

    def opening(self, at_s, bands=tuple(Band)):
        """A script in which the bin opens at `at_s`."""

        def script(stage, time_s):
            if stage.showing != (open_in := bands if time_s >= at_s else ()):
                stage.world.optics.show(*self.view(open_in))
                stage.showing = open_in

        return script

    def fiddling(self, from_s, until_s):
        """A script in which someone stands moving at the bin, and leaves it open."""
        random = np.random.default_rng(0)

        def script(stage, time_s):
            bands = self.view(tuple(Band) if time_s >= until_s else ())
            for band in bands if from_s <= time_s < until_s else ():
                band[self._bin] = random.integers(100, 180, band[self._bin].shape[1:])
                band[self._bin][: random.integers(8)] //= 2
            stage.world.optics.show(*bands)

        return script

    def traffic(self, stage, time_s):
        """A script: two thirds of the view jumps and changes its brightness, stopping briefly."""
        if stage.showing == (step := int(time_s / 3)):
            return
        stage.showing, random, bands = step, np.random.default_rng(step), self.view()
        shift, brightness = random.integers(0, 100, 2), random.uniform(0.5, 1)
        for band in bands:
            band[self._outside] = np.roll(band[self._outside], shift, (0, 1)) * brightness
        stage.world.optics.show(*bands)


def restless_view(stage, time_s):
    """A different scene every twenty seconds: more than any budget can follow."""
    stage.show(("street", "lake", "forest")[int(time_s / 20) % 3])


def lake_between(start_s, end_s=math.inf):
    return lambda stage, time_s: stage.show("lake" if start_s <= time_s < end_s else "street")


def fault_between(fault, start_s, end_s):
    def script(stage, time_s):
        active = start_s <= time_s < end_s
        if fault == "stuck":
            stage.world.mechanism.stuck = active
        else:
            stage.world.fault = fault if active else None

    return script


def audit_frames(rig):
    """From now on, counts "all" frames and those "wrong" in band or controls."""
    counts, grab = Counter(), rig.camera.grab

    def audited(controls, not_before_s):
        frame = grab(controls, not_before_s)
        shown = frame.metadata
        counts["all"] += 1
        counts["wrong"] += not (
            shown["SimulatedPosition"] == (rig.band is Band.NIR)
            and (shown["ColourGains"] == (1, 1)) == (rig.band is Band.NIR)
            and abs(shown["ExposureTime"] - controls.exposure_us) <= 40 + controls.exposure_us / 50
            and abs(shown["AnalogueGain"] / controls.gain - 1) <= 0.07
        )
        return frame

    rig.camera.grab = audited
    return counts


def wrong_frames(pairs, seed=0):
    """Under random delays, drops and light."""
    rig, world = simulated_rig(size=(80, 60))
    random, counts = np.random.default_rng(seed), audit_frames(rig)
    for number in range(pairs):
        world.delay_frames = random.integers(3, 13)
        if number % 5 == 0:
            world.drop_share = random.uniform(0, 0.3)
            world.optics.lighting = Lighting(*10 ** random.uniform(-2.5, 0.5, 2))
        rig.expose()
    return counts["wrong"]

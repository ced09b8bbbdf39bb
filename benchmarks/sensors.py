"""White balance and the checks of the filter, for each Pi sensor in each light. All simulated.

The views are pairs of the EPFL set. Settings are the defaults, with an H-bridge as the switcher.
"""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from benchmarks.common import EPFL, print_table
from nirscene.device.clock import VirtualClock
from nirscene.device.doctor import check_filter
from nirscene.device.frames import Band
from nirscene.device.rig import Rig
from nirscene.device.settings import RigSettings
from nirscene.device.simulated import light
from nirscene.device.simulated.light import LIGHTINGS, Lighting
from nirscene.device.simulated.sensors import SENSORS
from nirscene.device.simulated.world import World
from nirscene.device.verdict import Verdict, judge_filter
from nirscene.offline.images import read_pair
from nirscene.offline.pairing import find_pairs
from nirscene.pipeline.view import shrink

SIZE = (160, 120)
SETTLING_PAIRS = 30
BRIGHT_LED = Lighting(0.1, 0, spectrum=light.WARM_LED, flicker=1)  # exposures of 3 to 10 ms
LIGHTS = {
    "daylight": LIGHTINGS["day"],
    "dusk": Lighting(0.003, 0.003),
    "halogen": Lighting(0.03, 0.11, spectrum=light.HALOGEN, flicker=0.1),
    "warm LED": LIGHTINGS["led"],
    "cool LED": Lighting(0.03, 0, spectrum=light.COOL_LED),
    "violet-pumped LED": Lighting(0.03, 0, spectrum=light.VIOLET_LED),
    "fluorescent, flickering": Lighting(0.05, 0, spectrum=light.FLUORESCENT, flicker=0.4),
    "LED, deep 50 Hz flicker": BRIGHT_LED,
    "LED, deep 60 Hz flicker": replace(BRIGHT_LED, mains_hz=60),
    "flickering LED and a window": replace(BRIGHT_LED, nir=0.02, flicker=0.8),
    "IR lamp": LIGHTINGS["ir-lamp"],
    "IR lamp and a porch light": Lighting(0.003, 0, 0.02, light.WARM_LED, flicker=1),
}
BUILDS = [("ir-cut", 720), ("nir-pass", 720), ("nir-pass", 850)]  # filter, long-pass edge in nm
MISTAKES = ("reversed", "wrong filter setting", "stuck on visible", "stuck on NIR")


@cache
def views(step, folder=EPFL):
    """Every `step`th EPFL pair, as (rgb, nir)."""
    pairs = map(read_pair, find_pairs([folder])[::step])
    return [(shrink(pair.rgb, SIZE), shrink(pair.nir, SIZE)) for pair in pairs]


def build(sensor, lighting, view, kind="ir-cut", long_pass_nm=720, mistake=None):
    """A rig with one of `MISTAKES` or none, and its world."""
    wiring = RigSettings.parse({"filter": kind, "switcher": {"kind": "h-bridge", "pins": [17, 27]}})
    world = World(wiring, VirtualClock(), SIZE, sensor=sensor)
    world.optics.lighting, world.optics.long_pass_nm = lighting, long_pass_nm
    world.optics.show(*view)
    world.drop_share = 0.2  # so that frames meet the flicker at different moments
    settings = wiring.changed(switcher={"reversed": mistake == "reversed"})
    if mistake == "wrong filter setting":
        settings = settings.changed(filter="nir-pass" if kind == "ir-cut" else "ir-cut")
    rig = Rig(settings, world.hardware)
    if mistake == "stuck on NIR":
        rig.expose()
    world.mechanism.stuck = mistake in ("stuck on visible", "stuck on NIR")
    return rig, world


def white_balance_errors(sensor, lighting, view):
    """The first pair's gains against those that it settles on, and against the true ones."""
    with build(sensor, lighting, view)[0] as rig:
        gains = [rig.expose()[Band.VISIBLE].metadata["ColourGains"] for _ in range(SETTLING_PAIRS)]
    true = np.exp(sensor.greys.log_gains(lighting.spectrum.kelvin))
    return [np.abs(np.divide(gains[0], other) - 1).max() for other in (gains[-1], true)]


def healthy_outcomes(sensor, lighting, view, kind, long_pass_nm):
    """The verdicts on three live pairs, and doctor's outcome."""
    with build(sensor, lighting, view, kind, long_pass_nm)[0] as rig:
        verdicts = [judge_filter(rig.expose(), rig.settings) for _ in range(3)]
        live = ["fault" if verdict.fault(rig.settings) else verdict for verdict in verdicts]
        return live, check_filter(rig).outcome


def doctor_outcome(*arguments):
    with build(*arguments)[0] as rig:
        return check_filter(rig).outcome


def white_balance(scenes):
    rows = []
    for (name, sensor), lit in product(SENSORS.items(), ["daylight", "halogen"]):
        # Each view gets another amount of the red that lens shading correction adds.
        shaded = [replace(sensor, red_shading=red) for red in np.linspace(1.04, 1.15, len(scenes))]
        errors = np.array(
            [white_balance_errors(s, LIGHTS[lit], v) for s, v in zip(shaded, scenes, strict=True)]
        )
        figures = errors[:, 0].max(), np.median(errors[:, 1]), errors[:, 1].max()
        rows.append([name, LIGHTS[lit].spectrum.kelvin, *(f"{x:.0%}" for x in figures)])
    header = ["Sensor", "Kelvin", "From settled, worst", "From true, median", "From true, worst"]
    print_table(header, rows)


def filter_checks(scenes):
    """Each sensor and build meets a third of the views in each light, a different third each."""
    rows = []
    for turn, (name, lighting) in enumerate(LIGHTS.items()):
        live, healthy, wrong = Counter(), Counter(), Counter()
        for number, (sensor, parts) in enumerate(product(SENSORS.values(), BUILDS)):
            for view in scenes[(turn + number + number // 3) % 3 :: 3]:
                verdicts, outcome = healthy_outcomes(sensor, lighting, view, *parts)
                live.update(verdicts)
                healthy[outcome] += 1
                wrong.update(doctor_outcome(sensor, lighting, view, *parts, m) for m in MISTAKES)
        rows.append(
            [
                name,
                f"{live['fault']} of {live.total()}",
                f"{live[Verdict.WORKS] / live.total():.0%}",
                " / ".join(str(healthy[outcome]) for outcome in ("ok", "unsure", "failed")),
                " / ".join(str(wrong[outcome]) for outcome in ("ok", "unsure", "failed")),
            ]
        )
    doctor = [f"Doctor, {rigs} rigs: ok / unsure / failed" for rigs in ("healthy", "wrong")]
    print_table(["Light", "False faults, live pairs", "Seen to work", *doctor], rows)


if __name__ == "__main__":
    white_balance(views(20))  # one of each kind of scene
    filter_checks(views(20))

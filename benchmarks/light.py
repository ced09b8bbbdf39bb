"""States of one view by day and under the IR lamp, taken through the simulated rig.

The views are edited EPFL pairs. The lamp is simulated, and is not the one that training imitates.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import nirscene
from benchmarks import edits
from benchmarks.common import EPFL, load_pairs, print_table
from benchmarks.rigs import take_pair
from benchmarks.robustness import states_of, tally
from nirscene.device.clock import VirtualClock
from nirscene.device.rig import Rig
from nirscene.device.settings import RigSettings
from nirscene.device.simulated.light import LIGHTINGS
from nirscene.device.simulated.world import World

WIRING = {"filter": "nir-pass", "switcher": {"kind": "h-bridge", "pins": [17, 27]}}
SIZE = 480, 360
ASKED = 3  # pairs of each state in each light
# For the first state and for the others: how many examples by day, and how many under the lamp.
TEACHING = {
    "by day alone": ((10, 0), (10, 0)),
    "6 + 4 and 4 + 6": ((6, 4), (4, 6)),
    "lamp in one class only": ((5, 5), (10, 0)),
}


class Camera:
    """The simulated rig, pointed at any pair in any light."""

    def __init__(self, seed):
        settings = RigSettings.parse(WIRING)
        self._world = World(settings, VirtualClock(), SIZE, seed)
        self._rig = Rig(settings, self._world.hardware)

    def take(self, pair, lighting, count, rng=None):
        """With `rng` each pair is of another hour; without, they are one burst."""
        taken = []
        self._world.optics.lighting = LIGHTINGS[lighting]
        for _ in range(count):
            self._world.optics.show(*(edits.another_hour(pair, rng) if rng else pair))
            developed = take_pair(self._rig)
            taken.append((developed.rgb, developed.nir))
        return taken


def teach(examples, preset="scene"):
    with tempfile.TemporaryDirectory() as folder:
        return nirscene.train(edits.write_examples(Path(folder), examples), preset)


def measure(pairs, views, preset, teaching, seed):
    rng, camera, outcomes = np.random.default_rng(seed), Camera(seed), defaultdict(list)
    for view in range(views):
        pair, *donors = (pairs[i] for i in rng.choice(len(pairs), 3, replace=False))
        kind = ("5% of the frame", "NIR only")[view % 2]
        states, hours = states_of(kind, pair, donors, rng), rng if view % 4 < 2 else None
        day = {name: camera.take(s, "day", 10, hours) for name, s in states.items()}
        day_asked = {name: camera.take(s, "day", ASKED, rng) for name, s in states.items()}
        night = {name: camera.take(s, "ir-lamp", 6 + ASKED) for name, s in states.items()}
        for title in teaching:
            counts = {name: TEACHING[title][min(i, 1)] for i, name in enumerate(states)}
            examples = {n: day[n][:by_day] + night[n][:lit] for n, (by_day, lit) in counts.items()}
            model = teach(examples, preset)
            for name in states:
                for light, asked in (("by day", day_asked[name]), ("lamp", night[name][6:])):
                    outcomes[title, light] += [(name, model.classify(*one)) for one in asked]
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=12)
    parser.add_argument("--preset", default="scene")
    parser.add_argument("--teaching", nargs="+", choices=TEACHING, default=list(TEACHING))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    outcomes = measure(load_pairs(EPFL)[1], **vars(options))
    rows = [[*key, *tally(results)] for key, results in outcomes.items()]
    print_table(["Taught", "Asked", "right %", "unknown %", "wrong %", "top %"], rows)


if __name__ == "__main__":
    main()

"""What the benchmarks share: the real images, fair timing and tables."""

import argparse
import os
import random
import statistics
import time
from pathlib import Path

from nirscene.offline.dataset import read_dataset
from nirscene.offline.evaluation import SplitPlan
from nirscene.offline.images import read_pair

DATA = Path(
    os.environ.get("NIRSCENE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
)
EPFL, SCENES8 = DATA / "epfl-9x20", DATA / "scenes8"
PROTOCOLS = {
    "EPFL random": (EPFL, SplitPlan()),
    "EPFL blocked": (EPFL, SplitPlan("blocked")),
    "8 scenes": (SCENES8, SplitPlan(test_per_class=15, train_per_class=75)),
}


def load_pairs(root):
    """The dataset and its decoded `(rgb, nir)` pairs."""
    dataset = read_dataset(root)
    return dataset, [(pair.rgb, pair.nir) for pair in map(read_pair, dataset.files)]


def interleaved_ms(contenders, inputs, average=statistics.mean):
    """Each contender on each input, so that all meet the same machine.

    The order is shuffled, because whoever goes first fetches the input into the cache for the rest.
    """
    times, order = {name: [] for name in contenders}, random.Random(0)
    for arguments in [inputs[0], *inputs]:
        for name, call in order.sample(list(contenders.items()), len(contenders)):
            started = time.perf_counter()
            call(*arguments)
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: average(taken[1:]) for name, taken in times.items()}


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def run_sections(description, *sections):
    """Run the functions that the command line names, or all of them."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=", ".join(by_name))
    for name in parser.parse_args().sections or by_name:
        by_name[name]()

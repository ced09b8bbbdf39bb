"""What the benchmarks share: the real images, fair timing and tables."""

import argparse
import os
import random
import socket
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import read_pair
from nirscene.offline.splits import SplitPlan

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


def interleaved_ms(contenders, inputs):
    """Each contender's mean time. All take turns on each input, so that they meet the same machine.

    The order is shuffled, because whoever goes first fetches the input into the cache for the rest.
    """
    times, order = {name: [] for name in contenders}, random.Random(0)
    for arguments in [inputs[0], *inputs]:
        for name, call in order.sample(list(contenders.items()), len(contenders)):
            started = time.perf_counter()
            call(*arguments)
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.mean(taken[1:]) for name, taken in times.items()}


def free_ports(count):
    """That many different loopback ports that nothing listens on."""
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def parse_sections(parser, *sections):
    """The options. Their `sections` are the functions that the command line names, or all."""
    by_name = {section.__name__: section for section in sections}
    parser.add_argument("sections", nargs="*", help=", ".join(by_name))
    options = parser.parse_args()
    if unknown := set(options.sections) - set(by_name):
        parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(by_name)}")
    options.sections = [by_name[name] for name in options.sections or by_name]
    return options


def run_sections(description, *sections, run=lambda section: section()):
    """Call `run` with each function that the command line names, or with all of them."""
    parser = argparse.ArgumentParser(description=description)
    for section in parse_sections(parser, *sections).sections:
        run(section)


def written_mb():
    """What this process has handed to the system, and what went to the disk in whole blocks."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return np.array([int(counts["wchar"]), int(counts["write_bytes"])]) / 1e6


def megabytes(status, field):
    """A field such as VmRSS, from the text of a process's /proc/PID/status."""
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6  # its "kB" are 1,024 bytes


def report(figures):
    """Print each `(name, value, limit)`, and return the exit status."""
    missed = False
    for name, value, limit in figures:
        over = limit is not None and value > limit
        verdict = "" if limit is None else f"  ({'MISSES' if over else 'limit'} {limit})"
        print(f"{value:8.1f}  {name}{verdict}", flush=True)
        missed |= over
    return int(missed)

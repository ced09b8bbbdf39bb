"""Training time and peak memory as datasets grow. The sets are random crops of the real pairs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import EPFL, load_pairs, print_table
from nirscene.offline.images import encode_image

SETS = (200, 10), (1000, 10), (5000, 10), (5000, 100)  # pairs, classes
CROP = 240, 320


def write_crops(root, pairs, count, classes, rng):
    """Each class is cut from its own share of the pairs."""
    for number in range(count):
        label = number % classes
        share = np.array_split(np.arange(len(pairs)), classes)[label]
        pair = pairs[rng.choice(share)]
        top, left = rng.integers(np.subtract(pair[1].shape, CROP).clip(1))
        (root / str(label)).mkdir(parents=True, exist_ok=True)
        for band, image in zip(("rgb", "nir"), pair, strict=True):
            crop = image[top : top + CROP[0], left : left + CROP[1]]
            (root / str(label) / f"{number}_{band}.jpg").write_bytes(encode_image(crop, ".jpg"))


def main():
    pairs, rows = load_pairs(EPFL)[1], []
    for count, classes in SETS:
        with tempfile.TemporaryDirectory() as scratch:
            root, model = Path(scratch) / "set", Path(scratch) / "model"
            write_crops(root, pairs, count, classes, np.random.default_rng(0))
            command = [sys.executable, "-m", "nirscene", "train", root, "-o", model]
            started = time.perf_counter()
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            usage = os.wait4(child.pid, 0)[2]
            seconds = time.perf_counter() - started
            figures = (
                seconds,
                1000 * seconds / count,
                usage.ru_maxrss * 1024 / 1e6,
                model.stat().st_size / 1e3,
            )
            rows.append([count, classes, *(f"{figure:.0f}" for figure in figures)])
    print_table(["Pairs", "Classes", "s", "ms a pair", "peak MB", "model kB"], rows)


if __name__ == "__main__":
    main()

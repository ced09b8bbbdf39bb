"""`scene` through Python and the command line, from small pictures to 12 megapixels."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

import nirscene
from benchmarks.common import EPFL, interleaved_ms, load_pairs, print_table
from benchmarks.rivals import small_rival
from nirscene.offline.images import encode_image

SIZES = (320, 240), (640, 480), (1920, 1080), (4000, 3000)


def command_s(*arguments, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "nirscene", *arguments], check=True, capture_output=True
        )
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times):.2f}"


def link_pairs(folder, sources, count):
    """`count` names for the source pairs, so that a large folder costs no disk."""
    for number in range(count):
        label, halves = sources[number % len(sources)]
        (folder / label).mkdir(parents=True, exist_ok=True)
        for band, path in halves.items():
            (folder / label / f"{number}_{band}.jpg").symlink_to(path)
    return folder


def main():
    cv2.setNumThreads(1)
    (dataset, pairs), rival, rows = load_pairs(EPFL), small_rival(), []
    with tempfile.TemporaryDirectory() as scratch:
        model = nirscene.train(EPFL)
        model.save(path := Path(scratch) / "model.nirscene")
        for size in SIZES:
            folder = Path(scratch) / str(size[0])
            folder.mkdir()
            resized = [[cv2.resize(band, size) for band in pair] for pair in pairs[3::20]]
            sources = []
            for label, pair in zip(dataset.classes, resized, strict=True):
                sources.append((label, {b: folder / f"{label}_{b}.jpg" for b in ("rgb", "nir")}))
                for file, image in zip(sources[-1][1].values(), pair, strict=True):
                    file.write_bytes(encode_image(image, ".jpg"))
            contenders = {
                "aligned": partial(model.classify, register=False),
                "registering": model.classify,
                "rival": rival.features,
            }
            with threadpool_limits(1):
                times = interleaved_ms(contenders, resized * 5)
            rows.append(
                [
                    "{}×{}".format(*size),
                    *(f"{ms:.2f} ({times['rival'] / ms:.1f}×)" for ms in list(times.values())[:2]),
                    command_s("classify", path, sources[0][1]["rgb"], repeats=5),
                    command_s("classify", path, link_pairs(folder / "many", sources, 1000)),
                    command_s(
                        "train", link_pairs(folder / "few", sources, 180), "-o", folder / "m"
                    ),
                ]
            )
    header = ["Size", "Python ms, aligned (speed / small rival)", "Python ms, registering"]
    print_table([*header, "`classify` 1 pair, s", "1,000 pairs, s", "`train` 180 pairs, s"], rows)


if __name__ == "__main__":
    main()

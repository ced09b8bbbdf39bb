"""Prove that an install works, compile its kernels, and fetch the network if it can be had.

The installer and the container's build run this, as the service's user. Each step is a short
process of its own, because the compiler never gives its memory back.
"""

import os
import subprocess
import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

FRUGAL = {"MALLOC_ARENA_MAX": "1", "LOKY_MAX_CPU_COUNT": "1"}  # one heap, and one worker
MAKE_PICTURES = """
from pathlib import Path
import cv2
from nirscene.offline.synthetic import write_dataset

write_dataset(Path("pairs"), range(3), ["lake", "street"])
Path("colour.yaml").write_text("bands: rgb")
frame = cv2.imread("pairs/lake/synthetic0000_rgb.jpg")
video = cv2.VideoWriter("lake.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, frame.shape[1::-1])
for _ in range(25):
    video.write(frame)
video.release()
"""
STEPS = (
    "register pairs/lake/synthetic0000_rgb.jpg pairs/lake/synthetic0000_nir.jpg",
    "train pairs --preset scene --config colour.yaml -o colour.nirscene",
    "train pairs --preset scene -o both.nirscene",
    "run --model colour.nirscene --camera lake.avi --pairs 1",
    "run --model both.nirscene --simulate pairs --pairs 1",
    "classify both.nirscene pairs/lake/synthetic0000_rgb.jpg --explain why",
    "evaluate pairs --preset place --splits 1 --train-per-class 1",
)


def python(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | FRUGAL, capture_output=True, text=True)


def require(step: str, finished: subprocess.CompletedProcess[str]) -> None:
    if status := finished.returncode:
        cause = "it was killed, most likely for lack of memory" if status == -9 else finished.stderr
        sys.exit(f"{step} failed ({status}): {cause}")


def nirscene(step: str) -> None:
    print(f"Trying nirscene {step}", flush=True)
    require(f"nirscene {step}", python("-m", "nirscene", *step.split()))


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        require("Making pictures", python("-c", MAKE_PICTURES))
        for step in STEPS:
            nirscene(step)
        if (fetched := python("-m", "nirscene", "fetch")).returncode:
            print(fetched.stderr, end="", file=sys.stderr)
            print("warning: the network was not downloaded; `scene` works without", file=sys.stderr)
        else:
            nirscene("train pairs --preset fused -o fused.nirscene")


if __name__ == "__main__":
    main()

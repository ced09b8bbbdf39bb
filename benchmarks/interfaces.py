"""Each kind of model through Python, the command line and the page, on small and large pictures.

    python -m benchmarks.interfaces

The pictures are those of a real webcam, resized. Python's times are beside the large rival's on one
whole picture; `benchmarks.regions` has the rival on each region.
"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import httpx
from threadpoolctl import threadpool_limits

import nirscene
from benchmarks.cameras import write_video
from benchmarks.common import DATA, interleaved_ms, load_pairs, print_table
from benchmarks.rivals import RIVALS
from nirscene.offline.images import encode_image

SIZES = (320, 240), (1920, 1080), (4000, 3000)
EXAMPLES, MANY = 10, 100
COMMAND = sys.executable, "-m", "nirscene"
REGIONS = "region,left,top,right,bottom\n" + "".join(
    f"r{x}{y},{x / 5},{y / 4},{(x + 1) / 5},{(y + 1) / 4}\n" for x in range(5) for y in range(4)
)
HEADER = [
    "", "Python, ms (speed ÷ rival's)", "`train`, s", "`classify`, s", f"{MANY} pictures, s",
    "`--explain`, s", "page: answer, ms",
]  # fmt: skip


def seconds(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def command_s(*arguments):
    return f"{seconds(subprocess.run, [*COMMAND, *arguments], check=True, capture_output=True):.1f}"


def write_examples(root, size):
    """Lay the same pictures out for each kind of model. Returns its arguments to `train`."""
    dataset, pairs = load_pairs(DATA / "footage/weather/train")
    labels = ["frame," + ",".join(re.findall(r"r\d\d", REGIONS))]
    for label, name in enumerate(dataset.classes):
        own = [rgb for (rgb, _), k in zip(pairs, dataset.labels, strict=True) if k == label]
        for number, picture in enumerate(own[:EXAMPLES]):
            content = encode_image(cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC), ".jpg")
            for folder in (f"classes/{name}", "regions/frames", *["usual/view"][: label == 0]):
                (root / folder).mkdir(parents=True, exist_ok=True)
                (root / folder / f"{name}{number}.jpg").write_bytes(content)
            labels.append(f"{name}{number}.jpg,{name}" + "," * 19)
    (root / "regions/regions.csv").write_text(REGIONS)
    (root / "regions/labels.csv").write_text("\n".join(labels))
    return {
        "fused": [root / "classes"],
        "scene": [root / "classes", "--preset", "scene"],
        "unusual": [root / "usual", "--preset", "unusual"],
        "20 regions": [root / "regions"],
    }


@contextmanager
def page(model, picture, scratch):
    """A client of a real service that runs `model`."""
    (scratch / "camera").mkdir(exist_ok=True)
    write_video(scratch / "camera/still.mp4", [(cv2.resize(picture, (320, 240)), 60)])
    arguments = "run", "--camera", scratch / "camera", "--model", model, "--port", "0"
    command = [*COMMAND, *arguments, "--data", scratch / "data"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as service:
        try:
            url = next(line for line in service.stderr if "The page is at" in line).split()[4]
            with httpx.Client(base_url=f"{url}api", trust_env=False, timeout=60) as client:
                yield client
        finally:
            service.terminate()


def measure(arguments, files, rival, scratch):
    path = scratch / "model.nirscene"
    training_s = command_s("train", *arguments, "-o", path)
    pictures = [nirscene.read_pair(file) for file in files[::5]]
    contenders = {"ours": nirscene.load(path).classify, "rival": rival.features}
    with threadpool_limits(1):
        times = interleaved_ms(contenders, pictures * 3)
    with page(path, pictures[0][0], scratch) as client:

        def answer(content):
            client.post("/classify", files={"visible": content}).raise_for_status()

        page_ms = interleaved_ms({"": answer}, [(file.read_bytes(),) for file in files[::3]])[""]
    return [
        f"{times['ours']:.1f} ({times['rival'] / times['ours']:.2f})",
        training_s,
        command_s("classify", path, files[0]),
        command_s("classify", path, scratch / "many"),
        command_s("classify", path, files[0], "--explain", scratch / "why"),
        f"{page_ms:.0f}",
    ]


def main():
    cv2.setNumThreads(1)
    rival, rows = RIVALS["large rival"](), []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            kinds = write_examples(scratch := Path(folder), size)
            files = sorted(scratch.glob("classes/*/*.jpg"))
            (scratch / "many").mkdir()
            for number in range(MANY):
                (scratch / f"many/{number}.jpg").symlink_to(files[number % len(files)])
            for name, arguments in kinds.items():
                title = "{}, {}×{}".format(name, *size)
                rows.append([title, *measure(arguments, files, rival, scratch)])
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()

"""Scanning recordings and teaching from them, through the real commands.

    python -m benchmarks.recordings [memory] [video] [teach]

`video` scans 1080p H.264 of a car park, in which one space is filled for 10 s now and then, against
ffmpeg decoding every frame on all cores. `memory` scans folders of 640-pixel pictures, and `teach`
answers questions about them. To try one size only, set NIRSCENE_PICTURES=5000.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import cv2
import httpx

import nirscene
from benchmarks.common import DATA, free_ports, megabytes, print_table, run_sections

NIRSCENE = sys.executable, "-m", "nirscene"
SPACE = slice(600, 880), slice(900, 1068)  # rows and columns of the 1080p view
PART_S, PARTS = 20, "SSCSSSSSSCSSSSSSSCSS"  # each is still, or holds a change
PICTURES = [int(count) for count in os.environ.get("NIRSCENE_PICTURES", "5000 50000").split()]
FIRST, APART, FRAMES = datetime(2026, 1, 1), timedelta(minutes=5), 250
ANSWERS = 26
CHANGE_S = 4.3, 14.3  # within its part, and on no keyframe


def record(path, scenes, options="", *, size="96:160", fps=10, filters="null"):
    """A video made by ffmpeg from `scenes`, each a picture's path and the seconds that it lasts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"file '{picture}'\nduration {seconds}\n" for picture, seconds in scenes]
        (script := Path(folder, "scenes")).write_text("".join(lines) + f"file '{scenes[-1][0]}'\n")
        command = f"ffmpeg -v error -y -f concat -safe 0 -reinit_filter 0 -i {script}".split()
        command += ["-vf", f"scale={size},setsar=1,format=yuv420p,fps={fps},{filters}"]
        command += ["-t", str(sum(seconds for _, seconds in scenes)), *options.split(), path]
        subprocess.run(command, check=True)
    return path


class Run(NamedTuple):
    out: str
    wall_s: float
    processor_s: float
    peak_mb: float


def measured(*command):
    started_s = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        out = process.stdout.read().decode()
        usage = os.wait4(process.pid, 0)[2]
    processor_s, peak_mb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    return Run(out, time.perf_counter() - started_s, processor_s, peak_mb)


def car_park(folder):
    """A model of one space in a 1080p view, and an untaught picture of each of its states."""
    view = cv2.resize(cv2.imread(str(max((DATA / "lot/frames").iterdir()))), (1920, 1080))

    def with_space(source, target):
        view[SPACE] = cv2.resize(cv2.imread(str(source)), view[SPACE].shape[1::-1])
        target.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(target), view)
        return target

    shown, parking = {}, DATA / "footage/parking"
    for state in ("empty", "occupied"):
        for source in sorted((parking / "train" / state).iterdir())[::5]:
            with_space(source, folder / "taught" / state / source.name)
        shown[state] = with_space(
            min((parking / "test" / state).iterdir()), folder / f"{state}.jpg"
        )
    (top, bottom), (left, right) = ((part.start, part.stop) for part in SPACE)
    roi = {"left": left / 1920, "top": top / 1080, "right": right / 1920, "bottom": bottom / 1080}
    nirscene.train(folder / "taught", config={"roi": roi}).save(model := folder / "space.nirscene")
    return model, shown


def long_video(folder, shown, keyframes_apart, noise):
    """Two parts are encoded, and the whole is joined from copies of them."""
    begins_s, ends_s = CHANGE_S
    scenes = {
        "S": [(shown["empty"], PART_S)],
        "C": [(shown["empty"], begins_s), (shown["occupied"], ends_s - begins_s)],
    }
    scenes["C"].append((shown["empty"], PART_S - ends_s))
    options = f"-preset veryfast -g {keyframes_apart} -sc_threshold 0"
    look = {"size": "1920:1080", "fps": 25, "filters": f"noise=alls={noise}:allf=t"}
    for name, theirs in scenes.items():
        record(folder / f"{name}.mp4", theirs, options, **look)
    (folder / "parts").write_text("".join(f"file {name}.mp4\n" for name in PARTS))
    path = folder / "20260601_120000.mp4"
    join = f"ffmpeg -v error -y -f concat -i {folder / 'parts'} -c copy {path}"
    subprocess.run(join.split(), check=True)
    return path


def video():
    rows, changes_s = [], [PART_S * n + CHANGE_S[0] for n, kind in enumerate(PARTS) if kind == "C"]
    with tempfile.TemporaryDirectory() as name:
        model, shown = car_park(folder := Path(name))
        for keyframes_apart, noise in (50, 3), (250, 3), (250, 0):
            path = long_video(folder, shown, keyframes_apart, noise)
            rival = measured("ffmpeg", "-i", path, "-f", "null", "-")
            ours = measured(*NIRSCENE, "scan", model, path, "--json")
            found = [e for e in map(json.loads, ours.out.splitlines()) if e["state"] == "occupied"]
            errors_s = [min(abs(e["position_s"] - s) for e in found) for s in changes_s if found]
            rows.append([
                f"{keyframes_apart / 25:g} s, {'with' if noise else 'no'} noise",
                f"{rival.wall_s / ours.wall_s:.1f}×",
                f"{rival.processor_s / ours.processor_s:.1f}×",
                f"{PART_S * len(PARTS) / ours.wall_s:.0f}×",
                f"{len(changes_s) - sum(error_s < 5 for error_s in errors_s)} of {len(changes_s)}",
                f"{max(errors_s, default=0):.1f} s",
            ])  # fmt: skip
    header = (
        "Keyframes",
        "Against ffmpeg",
        "In processor time",
        "Real time",
        "Missed",
        "Worst start",
    )
    print_table(header, rows)


def many_pictures(folder, count):
    """Links to the car park's frames, over and over, named five minutes apart."""
    frames = [folder.with_name(frame.name) for frame in sorted(DATA.glob("lot/frames/*"))]
    for frame in frames:
        picture = cv2.imread(str(DATA / "lot/frames" / frame.name))
        cv2.imwrite(str(frame), cv2.resize(picture, (640, 360), interpolation=cv2.INTER_AREA))
    folder.mkdir()
    for number in range(count):
        taken = FIRST + number * APART
        (folder / f"{taken:%Y-%m-%d_%H-%M-%S}.jpg").symlink_to(frames[number % len(frames)])
    return folder


def memory():
    with tempfile.TemporaryDirectory() as name:
        # Not in this process, whose own peak would count as that of every process that it starts.
        taught, model = DATA / "footage/weather/train", Path(name, "model")
        measured(*NIRSCENE, "train", taught, "--preset", "scene", "-o", model)
        runs = {
            count: measured(*NIRSCENE, "scan", model, many_pictures(Path(name, str(count)), count))
            for count in PICTURES
        }
    rows = [[n, f"{run.peak_mb:.0f}", f"{n / run.wall_s:.0f}"] for n, run in runs.items()]
    print_table(["Pictures scanned", "Peak MB", "Pictures a second"], rows)


def answer_questions(http, started_s):
    """Seconds to the first question, and from each answer to the next, once all is read."""

    def sheet_once(condition):
        while True:
            with suppress(httpx.ConnectError):
                if condition(sheet := http.get("/questions").json()):
                    return sheet
            time.sleep(0.1)

    def look_at(sheet):
        http.get(f"/questions/{sheet['questions'][0]['id']}.jpg").raise_for_status()

    look_at(sheet_once(lambda sheet: sheet["questions"]))
    first_s, waits_s = time.perf_counter() - started_s, []
    sheet = sheet_once(lambda sheet: not sheet["reading"])
    for _ in range(ANSWERS):
        question, began_s = sheet["questions"][0], time.perf_counter()
        number = (datetime.fromisoformat(question["time"]).replace(tzinfo=None) - FIRST) // APART
        label = "first day" if number % FRAMES < FRAMES / 2 else "second day"
        sheet = http.post(f"/questions/{question['id']}/answer", json={"label": label}).json()
        look_at(sheet)
        waits_s.append(time.perf_counter() - began_s)
    return first_s, waits_s


def teach():
    rows = []
    for count in PICTURES:
        with tempfile.TemporaryDirectory() as name:
            folder, (port,) = many_pictures(Path(name, "lot"), count), free_ports(1)
            command = [*NIRSCENE, "teach", folder, "--data", f"{name}/data", "--port", str(port)]
            url, started_s = f"http://127.0.0.1:{port}/api/recognisers/lot", time.perf_counter()
            with (
                subprocess.Popen(command, stderr=subprocess.DEVNULL) as process,
                httpx.Client(base_url=url, timeout=120, trust_env=False) as http,
            ):
                try:
                    first_s, waits_s = answer_questions(http, started_s)
                    peak_mb = megabytes(Path(f"/proc/{process.pid}/status").read_text(), "VmHWM")
                finally:
                    process.terminate()
        waits = f"{statistics.median(waits_s):.2f} s; {max(waits_s):.2f} s"
        rows.append([count, f"{first_s:.1f} s", waits, f"{peak_mb:.0f}"])
    print_table(["Pictures", "First question", "Next question: median; longest", "Peak MB"], rows)


if __name__ == "__main__":
    run_sections(__doc__, memory, video, teach)

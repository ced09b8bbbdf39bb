"""A real `nirscene run` with three recognisers, on 1080p H.264 from an RTSP server on loopback.

    python -m benchmarks.stream [delays] [processor] [memory]

Needs mediamtx and ffmpeg. `memory` serves the page with three `fused` recognisers, once on this
stream and once on the simulated rig. Exits with 1 if a figure misses its limit.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import httpx
import numpy as np

import nirscene
from benchmarks.cameras import RtspCamera
from benchmarks.common import EPFL, megabytes, parse_sections, report
from benchmarks.scenarios import Yard
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import read_pair

SIZE = (1920, 1080)
BIN_PX = 66  # 22 in the picture that the models see
FRAMES_PER_S = 15
STILL_S = 30  # long enough to hold an idle pair


class Setting:
    """The camera's two views, and models taught to tell them apart."""

    def __init__(self, scratch):
        self.scratch = scratch
        pair = read_pair(read_dataset(EPFL).files[0])
        self._yard = Yard([cv2.resize(band, SIZE) for band in (pair.rgb, pair.nir)], BIN_PX)
        self.views = {"shut": self._yard.view()[0], "open": self._yard.view(["visible"])[0]}

    def taught(self, preset):
        """`--model` three times."""
        return thrice(self.model(preset))

    def model(self, preset):
        path, dataset = self.scratch / f"{preset}.nirscene", self.scratch / "captured"
        if not dataset.exists():
            with self.camera() as camera:
                for name, rgb in self.views.items():
                    camera.show(rgb)
                    capture = ["capture", dataset, name, "--camera", camera.url, "--pairs", "10"]
                    command = [sys.executable, "-m", "nirscene", *capture, "--every", "0.3"]
                    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        if not path.exists():
            config = {"roi": self._yard.region.model_dump()}
            nirscene.train(dataset, preset, config=config).save(path)
        return path

    def camera(self):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        return RtspCamera(self.views["shut"], folder, FRAMES_PER_S)


def thrice(model):
    copies = [model.with_stem(f"{model.stem}-{number}") for number in range(3)]
    for copy in copies:
        copy.write_bytes(model.read_bytes())
    return [word for copy in copies for word in ("--model", copy)]


@contextmanager
def started(*command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def running(*arguments):
    return started(sys.executable, "-m", "nirscene", "run", "--json", *arguments)


def page_of(run):
    url = next(filter(None, (re.search(r"is at (http://\S+)", line) for line in run.stderr)))[1]
    return httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=60)


def decoding(camera):
    """The rival's command: ffmpeg, on one thread, decoding every frame."""
    options = f"-nostdin -v quiet -threads 1 -rtsp_transport tcp -i {camera.url} -f null -"
    return ["ffmpeg", *options.split()]


def used_s(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")  # user and system


def seconds_until(run, wanted):
    """Until a line of output is `wanted`. An idle pair prints one twice a minute."""
    began_s = time.monotonic()
    for line in run.stdout:
        if wanted(json.loads(line)) or time.monotonic() > began_s + 60:
            return time.monotonic() - began_s
    raise RuntimeError(run.stderr.read())


def all_in(state):
    return lambda line: {model["state"] for model in line.get("models", {}).values()} == {state}


def delays(setting):
    models = setting.taught("scene")
    with setting.camera() as camera, running("--camera", camera.url, *models) as run:
        seconds_until(run, all_in("shut"))
        delays_s = []
        for state in ("open", "shut") * 2:  # each falls elsewhere between two keyframes
            camera.show(setting.views[state])
            delays_s.append(seconds_until(run, all_in(state)))
        yield "s from a change to its state, slowest", max(delays_s), 8
        yield "s from a change to its state, fastest", min(delays_s), None
        camera.stop()
        yield "s to report that the server is gone", seconds_until(run, lambda x: "error" in x), 8
        camera.start()
        first_s = seconds_until(run, lambda line: "label" in line)
        yield "s from the server's return to an answer", first_s, 35
        yield (
            "s from the server's return to the state",
            first_s + seconds_until(run, all_in("shut")),
            35,
        )


def processor(setting):
    models = setting.taught("scene")
    with (
        setting.camera() as camera,
        started(*decoding(camera)) as ffmpeg,
        running("--camera", camera.url, *models) as run,
    ):
        seconds_until(run, all_in("shut"))
        before_s = np.array([used_s(run), used_s(ffmpeg)])
        time.sleep(STILL_S + 1)
        ours, theirs = 100 * ([used_s(run), used_s(ffmpeg)] - before_s) / (STILL_S + 1)
    yield "% of a core on a still view", ours, None
    yield "% of a core for ffmpeg to decode every frame", theirs, None
    yield "ours as a % of ffmpeg's", 100 * ours / theirs, 120


def memory(setting):
    models = setting.taught("fused")
    with setting.camera() as camera:
        yield from _memory("RTSP", setting, "--camera", camera.url, *models)
    if not (path := setting.scratch / "rig.nirscene").exists():
        few = setting.scratch / "few"
        for files in read_dataset(EPFL).files[:60:3]:
            (folder := few / files.visible.parent.name).mkdir(parents=True, exist_ok=True)
            for half in files.visible, files.nir:
                (folder / half.name).symlink_to(half)
        nirscene.train(few, "fused").save(path)
    yield from _memory("simulated rig", setting, "--simulate", EPFL, *thrice(path))


def _memory(name, setting, *arguments, pairs=90):
    """A viewer asks for pair after pair, and for its pictures."""
    data = tempfile.mkdtemp(dir=setting.scratch)
    with running("--port", 0, "--data", data, *arguments) as run, page_of(run) as http:
        resident_mb = []
        names = [entry["name"] for entry in http.get("status").json()["recognisers"]]
        for number in range(pairs):
            http.post("live/refresh").raise_for_status()
            run.stdout.readline()
            for view in "visible", "attention":
                chosen = {"recogniser": names[number % len(names)]}
                http.get(f"live/{view}.jpg", params=chosen).raise_for_status()
            status = Path(f"/proc/{run.pid}/status").read_text()
            resident_mb.append(megabytes(status, "VmRSS"))
    _, middle_mb, last_mb = np.median(np.reshape(resident_mb, (3, -1)), axis=1)
    yield f"MB at the peak, {name}", megabytes(status, "VmHWM"), 345
    yield f"MB of growth over the last {pairs // 3} pairs, {name}", last_mb - middle_mb, 5


def measure(description, *sections):
    """Run the sections that the command line names on one `Setting`, and exit with the verdict."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the models here for reuse")
    options = parse_sections(parser, *sections)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        setting = Setting(folder)
        sys.exit(report(row for section in options.sections for row in section(setting)))


if __name__ == "__main__":
    measure(__doc__, delays, processor, memory)

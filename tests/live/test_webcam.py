"""A USB camera, stood in for below FFmpeg's own Video4Linux code."""

import json
import os
import shutil
import subprocess
import sys
from threading import Timer

import cv2
import pytest

from tests.conftest import SHARED_DATA

STAND_IN = SHARED_DATA.parent / "tools" / "fake-webcam.c"
# The stand-in knows a stalled camera by its descriptor's number, even once that is closed. So this
# program takes the freed number before it opens the camera again.
STALL = """
import os, pathlib, sys
from nirscene.device.errors import RigError
from nirscene.device.settings import RigSettings
from nirscene.live.sources import source_for

source = source_for(RigSettings(camera={"source": sys.argv[-1]}))
source.take()
pathlib.Path(os.environ["V4L_CTL"]).write_text("stall")
try:
    while True:
        source.take()
except RigError as fault:
    print(fault.layer)
    source.recover(fault)
with open(os.devnull):
    print(source.take().rgb.shape)
source.close()
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not (STAND_IN.exists() and shutil.which("cc")):
        pytest.skip("the stand-in webcam in ../shared/tools, or a C compiler, is absent")
    library = tmp_path_factory.mktemp("webcam") / "webcam.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-o", library, STAND_IN, "-ldl"], check=True)
    return library


@pytest.fixture
def start(driver, tmp_path):
    """Start a command on the webcam, which obeys what is written in `tmp_path / "control"`."""
    started = []

    def start(*arguments, dark_frames=0, program=("-m", "nirscene")):
        webcam = {"LD_PRELOAD": driver, "V4L_CTL": tmp_path / "control", "V4L_RAMP": dark_frames}
        process = subprocess.Popen(
            [sys.executable, *program, *arguments, "--camera", "/dev/video77"],
            env=os.environ | {name: str(value) for name, value in webcam.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append((process, deadline := Timer(90, process.kill)))
        deadline.start()
        return process

    yield start
    for process, deadline in started:
        deadline.cancel()
        process.kill()
        process.communicate()


def test_an_unplugged_webcam_is_a_fault_and_is_found_again(start, tmp_path):
    process = start("run", "--json")
    lines = map(json.loads, process.stdout)
    assert "error" not in next(lines)
    (control := tmp_path / "control").write_text("unplug")
    assert "Plug it in" in next(line for line in lines if "error" in line)["error"]
    control.unlink()
    assert any("error" not in line for line in lines)
    process.terminate()
    said = process.communicate()[1]
    assert process.returncode == 0
    assert "after close" not in said  # the stand-in's word for a buffer that outlived the device


def test_a_stalled_webcam_is_a_fault_and_is_let_go(start):
    assert start(program=("-c", STALL)).communicate()[0] == "stall\n(480, 640, 3)\n"


@pytest.mark.parametrize("dark_frames", [15, 60])
def test_the_first_pair_waits_for_the_exposure(start, tmp_path, dark_frames):
    saved = start("capture", tmp_path, "board", dark_frames=dark_frames).communicate()[0]
    assert cv2.imread(saved.strip()).max() == pytest.approx(180 * 255 / 219, abs=3)

"""Nothing leaves the device. Each program here runs on a network that has only loopback."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from nirscene.offline.export.network import default_weights

ROOT = Path(__file__).parents[2]
ALONE = [
    *("unshare", "--net", "--map-root-user"),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "-"),
    *("strace", "--follow-forks", "--seccomp-bpf", "-qq", "-o", "calls", "-e", "signal=none"),
    *("-e", "trace=connect,sendto,sendmsg,sendmmsg"),
]
SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")
# A camera, and the service in front of it with its page, taught by a training process.
TEACH_AND_WATCH = """
import re, subprocess, sys
from pathlib import Path

import httpx

from benchmarks.cameras import HttpCamera
from nirscene.offline.synthetic import render_scene, write_dataset
from tests.web.running import eventually

write_dataset(Path("data/recognisers/gate/dataset"), range(3), ["lake", "street"])
Path("data/recognisers/gate/settings.yaml").write_text("{preset: fused, bands: rgb}")
with HttpCamera(render_scene("lake", 1)[0]) as camera:
    command = [sys.executable, "-m", "nirscene", "run", "--camera", camera.url + "video"]
    run = subprocess.Popen(
        [*command, "--data", "data", "--port", "0"],
        stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=FRESH_ENVIRONMENT, text=True,
    )
    try:
        port = re.search(r":(\\d+)/", next(l for l in run.stderr if "The page is at" in l))[1]
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False) as page:
            page.get("presets").raise_for_status()
            page.post("recognisers/gate/train").raise_for_status()
            eventually(lambda: page.get("status").json()["recognisers"][0]["state"] == "lake")
    finally:
        run.terminate()
    assert run.wait() == 0
print(camera.port, port)
"""


@pytest.fixture
def alone(tmp_path):
    """Run Python as a new user would. Gives its output, and the addresses that it tried."""
    if not all(map(shutil.which, ("unshare", "ip", "strace"))):
        pytest.skip("needs strace and iproute2")
    if subprocess.run([*ALONE, "true"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("network namespaces or strace are not allowed here")
    # Importing nirscene has turned telemetry off here, and the program must not inherit that.
    kept = {n: os.environ[n] for n in ("PATH", "NUMBA_CACHE_DIR") if n in os.environ}
    paths = os.pathsep.join([str(ROOT), str(ROOT / "src")])
    environment = kept | {"HOME": str(tmp_path / "home"), "PYTHONPATH": paths}
    environment["HF_HUB_CACHE"] = HF_HUB_CACHE
    (tmp_path / "home").mkdir()

    def run(program):
        command = [*ALONE, sys.executable, "-c", f"FRESH_ENVIRONMENT = {environment!r}\n{program}"]
        finished = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert finished.returncode == 0, finished.stderr
        calls = (tmp_path / "calls").read_text()
        found = re.findall(r'_port=htons\((\d+)\)[^"]*"([^"]+)"', calls)
        return finished.stdout, {f"{host}:{port}" for port, host in found}

    return run


def test_a_service_with_a_local_camera_reaches_only_that_camera(alone, tmp_path):
    default_weights()  # the one download, which the installer makes
    ports, tried = alone(TEACH_AND_WATCH)
    assert tried == {f"127.0.0.1:{port}" for port in ports.split()}  # the camera; our own requests
    assert [path for path in (tmp_path / "home").rglob("*") if path.is_file()] == []  # no device id


@pytest.mark.parametrize(
    "module", ["nirscene.pipeline.graphs", "nirscene.service.training_work", "benchmarks.rivals"]
)
def test_telemetry_is_off_before_its_libraries_are_imported(module, alone):
    said, _ = alone(
        "import os, sys\n"
        "def watch(event, details):\n"
        "    if event == 'import' and details[0] == 'onnxruntime':\n"
        f"        print(*map(os.environ.get, {SWITCHES}))\n"
        "sys.addaudithook(watch)\n"
        f"import {module}\n"
        "from huggingface_hub import constants\n"
        "print(constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    assert said.split() == ["1", "1", "True"]

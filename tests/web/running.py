"""The whole service in this process, on loopback, in front of a quick simulated rig."""

import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from threading import Thread
from types import SimpleNamespace
from urllib.parse import quote

import httpx

from nirscene.device.clock import RealClock
from nirscene.live.cameras import MAIN, Cameras
from nirscene.live.settings_file import load_settings
from nirscene.live.simulation import Simulation
from nirscene.mqtt.connector import MqttConnector
from nirscene.service.service import Service
from nirscene.web.server import serving

PATIENCE_S = 90  # a loaded machine may have to compile the kernels first


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def running(scenes, data, listed_hosts=(), **rig_changes):
    wiring = load_settings(None, simulated=True).changed(
        switcher={"settle_s": 0.03, "pulse_s": 0.01},
        steady={"pairs": 1, "apart_s": 0},
        pace={"moves_per_hour": 100_000, "glance_s": 2},
    )
    simulation = Simulation.of_folder(scenes, wiring, RealClock(), float("inf"))
    simulation.world.delay_frames, simulation.world.mechanism.travel_s = 3, 0.02
    simulation.rig.configure(wiring.changed(**rig_changes))
    cameras = Cameras((said := []).append)
    loop = cameras.add(MAIN, simulation.source, simulation.cue)
    with (
        Service(cameras, data, data / "rig.yaml", said.append) as service,
        MqttConnector(service),
        serving(service, simulation, 0, listed_hosts=listed_hosts) as page,
        httpx.Client(base_url=f"{page.url}api", timeout=PATIENCE_S, trust_env=False) as http,
        cameras.running(),
    ):
        parts = {"service": service, "loop": loop, "simulation": simulation, "said": said}
        yield Running(page=page, http=http, data=data, cameras=cameras, **parts)
    assert not [message for message in said if "Traceback" in message]


@contextmanager
def run_command(data, *arguments, command="run"):
    """The real `nirscene run` with its page, in a process of its own. `said` is its log."""
    command = [sys.executable, "-m", "nirscene", command, "--port", 0, "--data", data, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:
        said = []
        (reader := Thread(target=lambda: [said.append(line) for line in process.stdout])).start()
        try:
            eventually(lambda: "The page is at" in "".join(said) or not reader.is_alive())
            url = re.search(r"The page is at (\S+)", "".join(said))
            assert url, said
            with httpx.Client(base_url=f"{url[1]}api", timeout=PATIENCE_S, trust_env=False) as http:
                yield Running(http=http, data=data, said=said)
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE_S) == 0, said
        finally:
            process.kill()
            reader.join()
    assert "Traceback" not in "".join(said)


class Running(SimpleNamespace):
    def ok(self, method, url, **request):
        response = self.http.request(method, url, **request)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def status(self):
        return self.ok("GET", "/status")

    def recogniser(self):
        [only] = self.status()["recognisers"]
        return only

    def states(self):
        return {each["name"]: each["state"] for each in self.status()["recognisers"]}

    def cameras_of_recognisers(self):
        return {each["name"]: each["camera"] for each in self.status()["recognisers"]}

    def camera_names(self):
        return [camera["name"] for camera in self.status()["cameras"]]

    def add_camera(self, name, source):
        settings = {"name": name, "camera": {"source": source}, "steady": {"pairs": 1}}
        return self.ok("POST", "/cameras", json=settings)

    def create(self, name="garden", classes=(), model=None, **choices):
        self.ok("POST", "/recognisers", json={"name": name, "classes": classes} | choices)
        if model:
            self.install(model.read_bytes(), name)

    def install(self, content, name="garden"):
        self.ok("POST", f"/recognisers/{quote(name, safe='')}/model", files={"file": content})

    def upload(self, label, paths):
        files = [("files", (path.name, path.read_bytes())) for path in paths]
        return self.ok("POST", f"/recognisers/garden/classes/{label}/examples", files=files)

    def show(self, folder):
        self.ok("POST", "/simulation", json={"folder": folder})

    def train(self):
        self.ok("POST", "/recognisers/garden/train")
        self.service.trainer.wait()
        return self.status()["training"]

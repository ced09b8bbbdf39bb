"""Use the image `nirscene` as its manual says. `tests/deploy/container` builds it and runs this.

python -m tests.deploy.use_container FOLDER BUILDAH...
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.cameras import RtspCamera
from nirscene.offline.synthetic import render_scene
from tests.deploy import open_cameras
from tests.web.running import eventually

PHONES_VIEW = {"Host": "192.0.2.7:8080"}  # a published port has the host's address, not our own
ENGINES_PATIENCE_S = 10  # before it kills a container that it has asked to stop


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


class Container:
    """A new container of the image, with `volume` at /data."""

    def __init__(self, buildah, volume):
        image = json.loads(output_of(*buildah, "inspect", "--type", "image", "nirscene"))
        self.config = image["Docker"]["config"]
        name = output_of(*buildah, "from", "--pull-never", "nirscene")
        self.files = Path(output_of(*buildah, "mount", name))
        shared = volume.parent
        mounts = [f"--volume={volume}:/data", f"--volume={shared}:{shared}"]
        self.run = [*buildah, "run", "--cap-drop=ALL", *mounts, name, "--"]

    def is_healthy(self):
        check = self.config["Healthcheck"]["Test"][1:]
        return subprocess.run([*self.run, *check], capture_output=True).returncode == 0

    def kernels(self):
        return {p: p.stat().st_mtime_ns for p in self.files.glob("var/cache/nirscene/numba/*/*")}

    @contextmanager
    def started(self):
        """The image's own command. Gives a browser that has followed the link."""
        command = [*self.config["Entrypoint"], *self.config["Cmd"]]
        telling_its_pid = ["sh", "-c", 'echo $$ && exec "$@"', "-", *command]
        service = subprocess.Popen([*self.run, *telling_its_pid], stdout=subprocess.PIPE)
        pid = int(service.stdout.readline())
        try:
            eventually(self.is_healthy)
            status = Path(f"/proc/{pid}/status").read_text()
            assert "Uid:\t10001\t" in status and "CapEff:\t0000000000000000" in status
            with httpx.Client(base_url="http://localhost:8080/api", trust_env=False) as browser:
                assert browser.get("status").status_code == 401
                link = output_of(*self.run, "nirscene-link")
                assert browser.get(link, follow_redirects=True).is_success
                browser.event_hooks["response"] = [httpx.Response.raise_for_status]
                yield browser
        finally:
            os.kill(pid, signal.SIGTERM)
        asked_s = time.monotonic()
        assert service.wait(ENGINES_PATIENCE_S) == 0
        print(f"Stopped cleanly in {time.monotonic() - asked_s:.1f} s")
        assert not self.is_healthy()


def sees(browser):
    return browser.get("status").json()["recognisers"][0]["state"]


def teach(browser, views):
    browser.post(
        "recognisers", json={"name": "gate", "classes": ["lake", "street"], "preset": "fused"}
    )
    for path in views.glob("*/*.jpg"):
        files = {"files": (path.name, path.read_bytes())}
        browser.post(f"recognisers/gate/classes/{path.parent.name}/examples", files=files)
    browser.post("recognisers/gate/train")


def main(folder, buildah):
    (volume := folder / "volume").mkdir(parents=True)
    for path in folder, volume:  # an engine gives a new volume the owner of the image's /data
        os.chown(path, 10001, 10001)
    first = Container(buildah, volume)
    assert (first.files / "data").stat().st_uid == 10001
    compiled = first.kernels()
    open_cameras.main(folder, [*first.run, "nirscene"])
    with RtspCamera(render_scene("street", 0)[0], folder) as camera:
        with first.started() as browser:
            browser.patch("rig", json={"camera": {"source": camera.url}})
            teach(browser, folder / "views")
            eventually(lambda: sees(browser) == "street")
            print("Taught on the page with the fused network, and no internet")
        assert compiled and first.kernels() == compiled, "kernels were compiled after the build"
        with Container(buildah, volume).started() as browser:
            eventually(lambda: sees(browser) == "street")
            print("A new container carries on from the volume")
            token = (volume / "token").read_text().strip()
            browser.get("status", headers=PHONES_VIEW | {"Authorization": f"Bearer {token}"})


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

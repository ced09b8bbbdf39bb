"""One `nirscene run` with its page and four 1080p RTSP cameras, each with two `fused` recognisers.

    python -m benchmarks.several [memory] [processor] [hanging]

Needs mediamtx and ffmpeg. Two cores cannot encode four such streams, so there are two servers, and
two cameras are connected to each. On a busy machine the encoders fall behind, keyframes come late,
and nirscene then decodes every frame, so run it on an idle one. Exits with 1 if a figure misses
its limit.
"""

import json
import signal
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread

import numpy as np

from benchmarks.common import megabytes
from benchmarks.stream import STILL_S, decoding, measure, page_of, running, started, used_s

CAMERAS = ("drive", "porch", "gate", "yard")  # the first two share a server, as do the others
ROUNDS = 45


class Home:
    """The running service, and a viewer of its overview, who fetches each new picture."""

    def __init__(self, servers, run, http):
        self.servers, self.run, self.http, self.states = servers, run, http, {}

    def view(self):
        shown = {}
        with self.http.stream("GET", "events", timeout=None) as stream:
            for line in stream.iter_lines():
                status = json.loads(line[6:]) if line.startswith("data: ") else {}
                for camera in status.get("cameras", ()):
                    name = camera["name"]
                    if camera["reading"] and shown.get(name) != camera["reading"]:
                        shown[name] = camera["reading"]
                        self.http.get("live/visible.jpg", params={"camera": name})
                self.states |= {r["name"]: r["state"] for r in status.get("recognisers", ())}

    def seconds_until(self, state, cameras):
        began_s, names = time.monotonic(), [f"{c}-{n}" for c in cameras for n in (1, 2)]
        while any(self.states.get(name) != state for name in names):
            assert time.monotonic() < began_s + 120, self.states
            time.sleep(0.01)
        return time.monotonic() - began_s

    def memory_mb(self, field):
        return megabytes(Path(f"/proc/{self.run.pid}/status").read_text(), field)


@contextmanager
def home(setting):
    model, options = setting.model("fused"), []
    with ExitStack() as stack:
        servers = [stack.enter_context(setting.camera()) for _ in range(2)]
        for index, name in enumerate(CAMERAS):
            options += ["--camera", f"{name}={servers[index // 2].url}"]
            for number in 1, 2:
                (copy := model.with_stem(f"{name}-{number}")).write_bytes(model.read_bytes())
                options += ["--model", f"{name}={copy}"]
        data = tempfile.mkdtemp(dir=setting.scratch)
        run = stack.enter_context(running("--port", 0, "--data", data, *options))
        Thread(target=lambda: all(run.stdout), daemon=True).start()
        running_home = Home(servers, run, stack.enter_context(page_of(run)))
        (viewer := Thread(target=running_home.view, daemon=True)).start()
        running_home.seconds_until("shut", CAMERAS)
        yield running_home
        run.terminate()
        viewer.join()


def memory(setting):
    """Every camera is asked for a pair at once, again and again, and the views keep changing."""
    with home(setting) as it:
        resident_mb = []
        for number in range(ROUNDS):
            if number % 10 == 0:
                for server in it.servers:
                    server.show(setting.views["shut" if number % 20 else "open"])
            asking = [
                Thread(target=it.http.post, args=(f"live/refresh?camera={c}",)) for c in CAMERAS
            ]
            for thread in asking:
                thread.start()
            for thread in asking:
                thread.join()
            name = f"{CAMERAS[number % 4]}-{1 + number // 4 % 2}"
            it.http.get("live/evidence.jpg", params={"recogniser": name}).raise_for_status()
            time.sleep(0.5)
            resident_mb.append(it.memory_mb("VmRSS"))
        pairs = sum(each["reading"]["number"] for each in it.http.get("status").json()["cameras"])
        _, middle_mb, last_mb = np.median(np.reshape(resident_mb, (3, -1)), axis=1)
        yield f"MB at the peak, over {pairs} pairs", it.memory_mb("VmHWM"), 500
        yield "MB resident in the last third", last_mb, None
        yield "MB of growth in the last third", last_mb - middle_mb, 5


def processor(setting):
    with home(setting) as it, ExitStack() as stack:
        rivals = [stack.enter_context(started(*decoding(each))) for each in it.servers * 2]
        time.sleep(3)  # for them to connect
        before_s = np.array([used_s(it.run), sum(map(used_s, rivals))])
        time.sleep(span_s := STILL_S + 1)
        ours, theirs = 100 * ([used_s(it.run), sum(map(used_s, rivals))] - before_s) / span_s
    yield "% of a core on still views", ours, None
    yield "% of a core for ffmpeg to decode all four", theirs, None
    yield "ours as a % of ffmpeg's", 100 * ours / theirs, 50


def hanging(setting):
    """One server is frozen: it keeps its connections, accepts new ones, and sends nothing."""
    with home(setting) as it:
        sound, frozen = it.servers
        frozen._processes[0].send_signal(signal.SIGSTOP)
        delays_s = []
        for state in ("open", "shut") * 3:  # from the freeze, through its report, to the retries
            sound.show(setting.views[state])
            delays_s.append(it.seconds_until(state, CAMERAS[:2]))
        it.seconds_until("camera fault", CAMERAS[2:])
    yield "s from a change to its state while two cameras hang, slowest", max(delays_s), 8
    yield "s from a change to its state while two cameras hang, fastest", min(delays_s), None


if __name__ == "__main__":
    measure(__doc__, memory, processor, hanging)

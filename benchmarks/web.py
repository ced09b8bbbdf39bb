"""The page and the HTTP API, through a real `nirscene run` on the simulated rig.

python -m benchmarks.web [train] [viewers] [review] [classify] [kills]
"""

import json
import os
import random
import re
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from threading import Event, Timer

import cv2
import httpx

from benchmarks.common import EPFL, megabytes, print_table, run_sections
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.pairing import find_pairs

CLASSES = ("forest", "street", "water")
GARDEN = "/recognisers/garden"
VIEWS = ("visible", "nir", "false-colour", "evidence")
# The real command, with each picture that it encodes noted on standard output.
NOTING_ENCODINGS = """
import sys, cv2
encode = cv2.imencode
def noting(kind, *rest):
    caller = sys._getframe(2).f_globals["__name__"]
    print("encoded", "for-journal" if "journal" in caller else kind, flush=True)
    return encode(kind, *rest)
cv2.imencode = noting
from nirscene.cli.main import main
main()
"""


@contextmanager
def service(work, pace="watch"):
    (work / "rig.yaml").write_text(f"pace: {{mode: {pace}}}")
    command = [sys.executable, "-c", NOTING_ENCODINGS, "run", "--simulate", EPFL / "forest"]
    command += ["--port", "0", "--data", work / "data", "--config", work / "rig.yaml"]
    with (
        (work / "out").open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            with httpx.Client(base_url=f"{url}api", timeout=60, trust_env=False) as http:
                http.event_hooks["response"] = [httpx.Response.raise_for_status]
                http.process, http.page = process, url
                yield http
        finally:
            process.terminate()


def statuses(http):
    with http.stream("GET", "/events") as stream:
        lines = stream.iter_lines()
        yield from (json.loads(next(lines)[6:]) for line in lines if line == "event: status")


def train_s(http):
    began = time.perf_counter()
    http.post(f"{GARDEN}/train")
    ended = next(s for s in statuses(http) if s["training"]["state"] != "running")
    assert ended["training"]["state"] == "done", ended
    return time.perf_counter() - began


def teach(work):
    with service(work) as http:
        http.post("/recognisers", json={"name": "garden", "classes": CLASSES})
        for label in CLASSES:
            files = [("files", (p.name, p.read_bytes())) for p in sorted((EPFL / label).iterdir())]
            http.post(f"{GARDEN}/classes/{label}/examples", files=files[:20])
        train_s(http)


def memory(http):
    status = Path(f"/proc/{http.process.pid}/status").read_text()
    now, peak, files = (megabytes(status, field) for field in ("VmRSS", "VmHWM", "RssFile"))
    return f"{now:.0f} MB (peak {peak:.0f}), of which {files:.0f} are mapped libraries"


def train(work):
    with service(work) as http:
        cold, ready = [], []
        for _ in range(3):
            cold.append(train_s(http))
            http.post("/training/prepare")  # as the page does on opening Teach or Review
            time.sleep(3)
            ready.append(train_s(http))
        yield "train to live, 3 × 10 pairs, from the page", f"{statistics.median(ready):.2f} s"
        yield "the same with no process waiting", f"{statistics.median(cold):.2f} s"
        yield "resident memory after six trainings", memory(http)


def viewers(work, seconds=15):
    def pair_rate(http):
        first = http.get("/status").json()["reading"]
        time.sleep(seconds)
        last = http.get("/status").json()["reading"]
        span = datetime.fromisoformat(last["time"]) - datetime.fromisoformat(first["time"])
        return (last["number"] - first["number"]) / span.total_seconds()

    def watch(http):
        shown = None
        for status in statuses(http):
            if done.is_set():
                return
            if shown != (shown := status["reading"]["number"]):
                for view in VIEWS:
                    http.get(f"/live/{view}.jpg")

    done = Event()
    with service(work, "continuous") as http:
        http.post("/live/refresh")
        alone = pair_rate(http)
        encoded = Counter(re.findall(r"encoded (\S+)", (work / "out").read_text()))
        address = "127.0.0.1", http.base_url.port
        with (
            ThreadPoolExecutor(9) as pool,
            socket.create_connection(address) as stalled_stream,
            socket.create_connection(address) as stalled_pictures,
        ):
            request = "GET /api/{} HTTP/1.1\r\nHost: localhost\r\n\r\n".format
            stalled_stream.sendall(request("events").encode())
            stalled_pictures.sendall(request("live/visible.jpg").encode() * 200)  # fills the socket
            watchers = [pool.submit(watch, http) for _ in range(9)]
            watched = pair_rate(http)
            done.set()
            for watcher in watchers:
                watcher.result()
        yield "pairs a second, no viewer", f"{alone:.2f}"
        yield "with 10 viewers, one stalled", f"{watched:.2f} ({watched / alone:.0%})"
        yield "pictures encoded for viewing, no viewer", encoded[".jpg"]
        yield "pairs saved to the inbox meanwhile", encoded[".png"] // 2
        yield "resident memory with 10 viewers", memory(http)


def review(work):
    from playwright.sync_api import sync_playwright

    garden = work / "data/recognisers/garden"
    pairs = find_pairs([garden / "dataset"])
    for number in range(1000):
        for band, half in zip(("rgb", "nir"), vars(pairs[number % 30]).values(), strict=True):
            os.link(half, garden / f"dataset/forest/copy{number}_{band}.png")
    with service(work) as http, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, width, height in ("phone", 390, 800), ("desktop", 1280, 900):
            times = []
            for _ in range(3):
                with browser.new_page(viewport={"width": width, "height": height}) as page:
                    began = time.perf_counter()
                    page.goto(f"{http.page}#review/garden/dataset%2Fforest")
                    page.locator(".choose").first.click()
                    page.get_by_text("1 of 1010 selected").wait_for()
                    page.wait_for_function(
                        """() => [...document.images].every((image) =>
                        image.naturalWidth || image.getBoundingClientRect().top > innerHeight)"""
                    )
                    times.append(time.perf_counter() - began)
            yield f"review of 1,010 pairs, empty cache, {name}", f"{statistics.median(times):.2f} s"
        yield "resident memory afterwards", memory(http)


def classify(work):
    pairs = [read_pair(files) for files in find_pairs([EPFL / "field"])[:10]]
    with service(work) as http:
        for size in (320, 240), (640, 480), (1920, 1440), (4000, 3000):
            times = []
            for pair in [pairs[0], *pairs]:
                halves = {"visible": pair.rgb, "nir": pair.nir}
                files = {k: encode_image(cv2.resize(v, size), ".jpg") for k, v in halves.items()}
                began = time.perf_counter()
                http.post("/classify", files=files)
                times.append(1000 * (time.perf_counter() - began))
            yield (
                "classify a {}×{} JPEG pair".format(*size),
                f"{statistics.median(times[1:]):.1f} ms",
            )
        yield "resident memory afterwards", memory(http)


def kills(work, rounds=12):
    """SIGKILL at a random moment of capturing, relabelling, training and swapping."""
    chance, confirmed, whole, taught = random.Random(0), set(), 0, set()

    def edit(http):
        while True:
            added = http.post(f"{GARDEN}/classes/forest/capture").json()["id"]
            confirmed.add(added)
            for label in ("water", "forest") * 5:
                with suppress(httpx.HTTPStatusError):  # refused during training
                    http.post(f"{GARDEN}/moves", json={"places": {added: f"dataset/{label}"}})

    def swap(http):
        if chance.random() < 0.5:
            train_s(http)
        model = http.get(f"{GARDEN}/model").content
        while True:
            http.post(f"{GARDEN}/model", files={"file": model})
            http.post(f"{GARDEN}/model/previous")

    for number in range(rounds + 1):
        with service(work) as http, ThreadPoolExecutor(2) as pool:
            listings = (http.get(f"{GARDEN}/pairs?place=dataset/{c}").json() for c in CLASSES)
            stored = {pair["id"] for listing in listings for pair in listing}
            status = http.get("/status").json()
            on_disk = read_dataset(work / "data/recognisers/garden/dataset").files
            intact = confirmed <= stored and len(list(map(read_pair, on_disk))) == len(stored)
            if number and intact and status["recognisers"][0]["model"] and not status["problems"]:
                whole += 1
            # The simulator repeats itself at each start, and training refuses duplicates.
            taught = taught or stored
            http.post(f"{GARDEN}/moves", json={"places": dict.fromkeys(stored - taught, "trash")})
            confirmed.clear()
            Timer(chance.uniform(0.3, 4), http.process.send_signal, [signal.SIGKILL]).start()
            for job in [pool.submit(edit, http), pool.submit(swap, http)]:
                with suppress(httpx.TransportError):
                    job.result()
    yield "restarts with a whole model and every example", f"{whole} of {rounds} kills"


def main():
    def run(section):
        """Each section gets its own copy of one taught data folder."""
        if not (taught := Path(folder, "taught")).exists():
            taught.mkdir()
            teach(taught)
        work = shutil.copytree(taught, Path(folder, section.__name__))
        print_table([section.__name__, "measured"], list(section(work)))

    with tempfile.TemporaryDirectory() as folder:
        run_sections(__doc__, train, viewers, review, classify, kills, run=run)


if __name__ == "__main__":
    main()

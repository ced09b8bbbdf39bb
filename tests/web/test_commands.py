"""The real commands, each in a process of its own."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx
import yaml

from nirscene.live.settings_file import load_settings, save_settings
from nirscene.store.recogniser import Recogniser
from tests.web.running import PATIENCE_S, eventually

LIST_IMPORTS = (
    "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    "from nirscene.cli.main import main; main()"
)


@contextmanager
def started(*arguments):
    command = [sys.executable, "-c", LIST_IMPORTS, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def address_of(process):
    line = next(line for line in process.stderr if "The page is at" in line)
    return line, re.search(r"http://\S+", line)[0]


def imports_at_exit(process, *signals):
    for number in signals:
        process.send_signal(number)
    out, err = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, "Traceback" in err) == (0, False)
    return set(out.splitlines()[-1].split())


def test_the_demo_serves_a_taught_recogniser_without_the_training_libraries(tmp_path):
    saved = load_settings(None, simulated=True).changed(pace={"idle_s": 77})
    (tmp_path / "data").mkdir()
    save_settings(saved, tmp_path / "data/rig.yaml")
    with started("demo", "--web", "--port", 0, "-o", tmp_path) as demo:
        url = address_of(demo)[1]
        assert url.startswith("http://127.0.0.1:")
        with httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False) as http:
            eventually(lambda: http.get("api/status").json()["recognisers"][0]["state"] == "forest")
            assert http.get("api/rig").json()["pace"]["idle_s"] == 77
            assert http.get("api/live/attention.jpg").is_success
            with http.stream("GET", "api/events"):  # a viewer must not hold up the end
                imported = imports_at_exit(demo, signal.SIGINT, signal.SIGTERM)
    assert "fastapi" in imported
    # numba itself loads scipy.linalg, so the parts of SciPy that only training needs are named.
    assert not imported & {"sklearn", "scipy.optimize", "scipy.stats", "onnx", "matplotlib"}


def test_mqtt_needs_no_page_and_a_killed_service_leaves_its_last_will(
    broker, synthetic_dataset, synthetic_model_path, tmp_path
):
    Recogniser(tmp_path / "recognisers/garden").shelf.install(synthetic_model_path.read_bytes(), "")
    (tmp_path / "mqtt.yaml").write_text(yaml.safe_dump(broker.settings))
    arguments = "run", "--simulate", synthetic_dataset, "--data", tmp_path
    with broker.listener() as home:
        with started(*arguments, "--port", 0, "--allow-host", "cam.example") as run:
            assert (line := address_of(run)[0]).endswith(f"{tmp_path / 'token'}\n")
            assert (tmp_path / "token").read_text().strip() not in line
            eventually(lambda: home.seen.get("nirscene/shed/availability") == "online")
        eventually(lambda: home.seen["nirscene/shed/availability"] == "offline")
        home.seen = {}
        with started(*arguments) as run:
            eventually(lambda: home.seen.get("nirscene/shed/garden/state") == "forest")
            assert not imports_at_exit(run, signal.SIGTERM) & {"fastapi", "uvicorn", "starlette"}

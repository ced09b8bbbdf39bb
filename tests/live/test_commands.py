import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid

import pytest

import nirscene
from benchmarks.rigs import simulated_rig
from nirscene.device import lock
from nirscene.device.simulated.mechanism import Mechanism
from nirscene.device.sources.choice import source_of
from nirscene.live.bench import time_pairs
from nirscene.live.loop import LiveLoop
from nirscene.live.settings_file import load_settings

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's sockets")


@pytest.fixture(autouse=True)
def own_lock(monkeypatch):
    monkeypatch.setattr(lock, "LOCK_NAME", f"nirscene-test-{uuid.uuid4()}")
    monkeypatch.delenv("NIRSCENE_CONFIG", raising=False)


@pytest.mark.parametrize("kind", ["nir-pass", "ir-cut"])
def test_a_replay_prints_a_line_for_each_pair_in_order(
    cli, synthetic_dataset, synthetic_model_path, kind, tmp_path
):
    (config := tmp_path / "rig.yaml").write_text(f"filter: {kind}")
    options = ["--model", synthetic_model_path, "--config", config, "--pairs", 32, "--json"]
    finished = cli("run", "--simulate", synthetic_dataset, *options)
    files = sorted(synthetic_dataset.glob("*/*_rgb.jpg"))
    assert finished.status == 0
    assert [line["source"] for line in finished.lines] == [str(f) for f in files + files[:2]]
    right = [line["best"] == f.parent.name for line, f in zip(finished.lines, files, strict=False)]
    assert sum(right) >= 29
    [classified] = cli("classify", synthetic_model_path, files[0], "--json").lines
    assert set(finished.lines[5]) >= {*classified, "state", "timings_ms"}
    assert finished.lines[5]["state"] == files[5].parent.name


@pytest.mark.parametrize("lighting", ["led", "ir-lamp"])
def test_a_model_taught_from_captures_in_one_band_answers_from_it(
    cli, synthetic_dataset, lighting, tmp_path
):
    for label in ("forest", "street"):
        options = ["--simulate", synthetic_dataset / label, "--lighting", lighting]
        assert cli("capture", tmp_path / "taught", label, "--pairs", 5, *options).status == 0
    nirscene.train(tmp_path / "taught").save(model := tmp_path / "night.nirscene")
    unseen = cli("run", *options, "--model", model, "--pairs", 6, "--json").lines[-1]
    assert (unseen["best"], unseen["state"]) == ("street", "street")


def test_two_models_each_answer_and_must_have_different_names(
    cli, synthetic_dataset, synthetic_model_path, tmp_path
):
    run = ["run", "--simulate", synthetic_dataset, "--pairs", 1, "--model", synthetic_model_path]
    other = shutil.copy(synthetic_model_path, tmp_path / "bins.nirscene")
    [line] = cli(*run, "--model", other, "--json").lines
    assert list(line["models"]) == ["synthetic", "bins"]
    assert "bins: forest" in cli(*run, "--model", other).out
    assert cli(*run, "--model", synthetic_model_path).status == 2


def test_calibrate_keeps_the_old_file_and_a_simulation_writes_only_where_told(
    cli, synthetic_dataset, tmp_path, monkeypatch
):
    (config := tmp_path / "rig.yaml").write_text(typed := "# mine\npace: {idle_s: 60}\n")
    simulate = ["--simulate", synthetic_dataset]
    monkeypatch.setenv("NIRSCENE_CONFIG", str(config))
    assert "settle_s" in cli("calibrate", *simulate).out
    assert config.read_text() == typed
    assert cli("calibrate", *simulate, "--config", config).status == 0
    found = load_settings(config)
    assert (found.pace.idle_s, found.switcher.settle_s) == (60, pytest.approx(0.23, abs=0.02))
    assert (tmp_path / "rig.yaml.bak").read_text() == typed


def test_doctor_passes_a_sound_rig_and_fails_without_the_library(
    cli, synthetic_dataset, monkeypatch
):
    assert cli("doctor", "--simulate", synthetic_dataset).status == 0
    monkeypatch.setitem(sys.modules, "picamera2", None)
    finished = cli("doctor", "--json")
    assert (finished.status, finished.lines[0]["layer"]) == (1, "library")
    finished = cli("run", "--pairs", 1)
    assert finished.status == 1
    assert "apt install python3-picamera2" in finished.err


def test_bench_times_each_stage(cli, synthetic_dataset, synthetic_model_path):
    options = ["--simulate", synthetic_dataset, "--model", synthetic_model_path, "--pairs", 2]
    [timings] = cli("bench", *options, "--json").lines
    assert set(timings["stages_ms"]) >= {"capture", "develop", "register", "recognise"}
    assert "synthetic: head" in timings["stages_ms"]


@pytest.mark.parametrize(("settle_s", "pair_ms"), [(0.3, 400), (0.6, 700)])
def test_a_pair_takes_the_settle_time_and_three_frames(settle_s, pair_ms):
    rig, _ = simulated_rig(switcher={"settle_s": settle_s})
    timings = time_pairs(LiveLoop(source_of(rig)), 5)
    assert timings.pair_ms == pytest.approx(pair_ms, abs=34)
    assert timings.pairs_per_s == pytest.approx(1000 / pair_ms, rel=0.1)


def test_one_pair_settles_the_state_and_one_faulty_pair_is_an_error(
    cli, synthetic_dataset, synthetic_model_path, monkeypatch
):
    run = ["run", "--simulate", synthetic_dataset, "--model", synthetic_model_path, "--pairs", 1]
    [line] = cli(*run, "--json").lines
    assert line["state"] == line["label"] == "forest"
    monkeypatch.setattr(Mechanism, "position", lambda *_: 0.0)
    finished = cli(*run)
    assert (finished.status, "stuck" in finished.err) == (1, True)


def test_a_pi_camera_without_a_switcher_captures_colour_alone(cli, synthetic_dataset, tmp_path):
    (config := tmp_path / "rig.yaml").write_text("switcher: {kind: none}")
    options = ["--simulate", synthetic_dataset, "--config", config]
    assert cli("doctor", *options).status == 0
    assert cli("capture", tmp_path / "taught", "a", *options).status == 0
    assert sorted(path.suffix for path in (tmp_path / "taught/a").iterdir()) == [".json", ".png"]


@linux_only
@pytest.mark.parametrize("command", [["doctor"], ["calibrate"], ["capture", "photos", "a"]])
def test_a_command_beside_the_service_points_to_its_page(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with lock.holding_camera(0):
        finished = cli(*command)
    assert finished.status == 1
    assert "holds the camera. Its web page" in finished.err


@linux_only
def test_the_service_reports_ready_feeds_the_watchdog_and_stops_cleanly(synthetic_dataset):
    with (
        tempfile.TemporaryDirectory() as folder,  # pytest's own can be too long for a socket
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(address := f"{folder}/notify")
        systemd.settimeout(60)
        command = [sys.executable, "-m", "nirscene", "run", "--simulate", synthetic_dataset]
        environment = os.environ | {"NOTIFY_SOCKET": address}
        with subprocess.Popen(command, env=environment, cwd=folder) as service:
            try:
                messages = [systemd.recv(1000).split()[0] for _ in range(3)]
            finally:
                service.send_signal(signal.SIGTERM)
    assert messages == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    assert service.returncode == 0


def test_a_second_signal_does_not_break_into_the_tidying_up():
    program = """
import signal
from nirscene.cli.signals import stopped_by_signals
with stopped_by_signals():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGTERM)
        print("tidied")
signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "tidied\n"

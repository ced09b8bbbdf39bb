"""A restore that is cut short at any point costs neither the data folder nor the backup."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from nirscene.store import backup, steps
from nirscene.store.folder import locked

# `nirscene restore`, which sends itself a signal just before one of its moves.
INTERRUPTED = """
import itertools, signal, sys
from nirscene.cli.main import main
from nirscene.store import steps

name, moves_made = sys.argv.pop(1), int(sys.argv.pop(1))
take, count = steps._take, itertools.count()
signal.signal(signal.SIGINT, signal.default_int_handler)

def take_or_stop(step):
    if next(count) == moves_made:
        signal.raise_signal(signal.Signals[name])
    take(step)

steps._take = take_or_stop
main()
"""


@pytest.fixture
def data(tmp_path):
    for name in "door", "gate":
        (folder := tmp_path / "data/recognisers" / name / "dataset/open").mkdir(parents=True)
        (folder / "a.png").write_text(name)
    return tmp_path / "data"


@pytest.fixture
def good(data, tmp_path, cli):
    assert cli("backup", "--data", data, "-o", tmp_path / "good.zip").status == 0
    return tmp_path / "good.zip"


def examples_in(path):
    with zipfile.ZipFile(path) as archive:
        return [archive.read(name) for name in archive.namelist() if name.endswith(".png")]


def interrupt_restore(good, data, signal_name="SIGKILL", moves_made=2):
    arguments = [signal_name, str(moves_made), "restore", good, "--data", data]
    ended = subprocess.run([sys.executable, "-c", INTERRUPTED, *arguments], capture_output=True)
    assert ended.returncode in (-9, 130), ended.stderr


@pytest.mark.parametrize(
    ("signal_name", "moves_made"), [*(("SIGKILL", n) for n in range(4)), ("SIGINT", 2)]
)
def test_the_next_backup_is_whole(signal_name, moves_made, good, data, cli):
    interrupt_restore(good, data, signal_name, moves_made)
    assert cli("backup", "--data", data, "-o", good).status == 0
    assert examples_in(good) == [b"door", b"gate"]


def test_the_restore_can_be_run_again(good, data, cli):
    interrupt_restore(good, data)
    assert cli("restore", good, "--data", data).status == 0
    assert len(list(data.glob("recognisers/*/dataset/open/a.png"))) == 2


def test_no_backup_is_made_of_a_restore_that_cannot_be_completed(good, data, cli, monkeypatch):
    monkeypatch.setattr(backup, "_MOVE_S", 0)
    interrupt_restore(good, data, moves_made=1)
    with locked(data):
        refused = cli("backup", "--data", data, "-o", good)
    assert (refused.status, "half made" in refused.err) == (1, True)
    assert (data / steps.UNFINISHED).exists()
    assert examples_in(good) == [b"door", b"gate"]


def test_a_new_card_does_not_overwrite_the_backup_that_it_is_waiting_for(good, tmp_path, cli):
    (tmp_path / "new/recognisers").mkdir(parents=True)
    refused = cli("backup", "--data", tmp_path / "new", "-o", good)
    assert (refused.status, "door, gate" in refused.err) == (1, True)
    assert examples_in(good) == [b"door", b"gate"]


def test_the_last_backup_of_a_recogniser_that_has_gone_is_kept(good, data, tmp_path, cli):
    shutil.rmtree(data / "recognisers/gate")
    for _ in range(2):
        assert cli("backup", "--data", data, "-o", good).status == 0
    [kept] = tmp_path.glob("good-before-*.zip")
    assert (examples_in(good), examples_in(kept)) == ([b"door"], [b"door", b"gate"])

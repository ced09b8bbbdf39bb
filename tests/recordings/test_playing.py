"""Recordings as the camera of `nirscene run`, and the journal on their clock."""

import shutil
from contextlib import closing
from datetime import UTC, datetime

from benchmarks.recordings import record
from nirscene.device.clock import uptime_s
from nirscene.store.identity import id_from_name
from nirscene.store.journal import Change, Journal
from nirscene.store.journal_rows import Reader


def journalled(data):
    with closing(Journal(data)) as journal:
        period = journal.read(Reader.period)

    def clock(time):
        return f"{time.astimezone():%d %H:%M:%S}"

    changes = [(each.state, clock(each.time), clock(each.until)) for each in period.changes]
    return changes, [(clock(gap.start), clock(gap.end)) for gap in period.gaps]


def test_the_journal_keeps_the_true_times_and_the_gaps(cli, tmp_path, parking, parking_model):
    empty, occupied = parking["empty"][0], parking["occupied"][0]
    record(tmp_path / "in/20260601_120000.mp4", [(empty, 20), (occupied, 120)], fps=2)
    record(tmp_path / "in/20260602_080000.mp4", [(occupied, 10), (empty, 30)], fps=2)
    (tmp_path / "in/20260601_130000.mp4").write_text("damaged")
    data = tmp_path / "data"
    finished = cli("run", "--camera", tmp_path / "in", "--model", parking_model, "--data", data)
    assert (finished.status, finished.err.count("20260601_130000.mp4")) == (0, 1)
    assert finished.out.splitlines()[1] == "2026-06-01 12:00:24  space: occupied"
    changes, gaps = journalled(data)
    assert changes == [  # each state takes 4 s to settle
        ("unknown", "01 12:00:00", "01 12:00:04"),
        ("empty", "01 12:00:04", "01 12:00:24"),
        ("occupied", "01 12:00:24", "01 12:02:19"),
        ("occupied", "02 08:00:00", "02 08:00:14"),
        ("empty", "02 08:00:14", "02 08:00:39"),
    ]
    assert gaps[0] == ("01 12:02:19", "02 08:00:00")
    cli("run", "--camera", tmp_path / "in", "--model", parking_model, "--data", data)
    assert journalled(data)[0] == changes  # each moment counts once

    with closing(Journal(data)) as journal:  # a live camera goes on in the present
        journal.record("loop", uptime_s(), [Change(id_from_name("space"), "space", "", "empty")])
        now, [entry] = datetime.now(UTC), journal.read(lambda reader: reader.latest(1))
    assert (abs((entry.time - now).total_seconds()) < 5, entry.clock_behind) == (True, False)
    assert journalled(data)[0][:-1] == changes


def test_each_pair_of_a_folder_settles_at_its_own_time(
    cli, tmp_path, synthetic_dataset, synthetic_model_path
):
    (tmp_path / "in").mkdir()
    for minute, state in enumerate(["lake", "street", "street", "lake"]):
        for half in sorted((synthetic_dataset / state).glob("*.jpg"))[:2]:
            shutil.copy(half, tmp_path / f"in/2026-06-01_12{minute:02}{half.name[-8:]}")
    data = tmp_path / "data"
    cli("run", "--camera", tmp_path / "in", "--model", synthetic_model_path, "--data", data)
    assert journalled(data)[0] == [
        ("lake", "01 12:00:00", "01 12:01:00"),
        ("street", "01 12:01:00", "01 12:03:00"),
        ("lake", "01 12:03:00", "01 12:03:00"),
    ]

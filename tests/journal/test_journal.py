"""The journal on disk, on a simulated clock."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing, contextmanager, nullcontext
from datetime import timedelta
from itertools import count, pairwise
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.journal import live, simulated_time
from nirscene.store import journal as journal_module
from nirscene.store import journal_pictures
from nirscene.store.errors import MissingError
from nirscene.store.identity import id_from_name
from nirscene.store.journal import KEPT_DAYS, SAVE_EVERY_S, Change, Journal
from nirscene.store.journal_clock import DAY_S
from nirscene.store.journal_file import snapshot
from nirscene.store.journal_merge import merge_journal
from nirscene.store.journal_pictures import FLAPPING_APART_S, FLAPPING_PICTURES, JpegPair
from nirscene.store.journal_rows import Gap

HOUR_S = 3600


@pytest.fixture
def clock():
    with simulated_time() as simulated:
        yield simulated


@pytest.fixture
def journal(clock, tmp_path):
    with closing(Journal(tmp_path)) as opened:
        yield opened


def pictures():
    return (JpegPair(b"%099d" % number, b"n", {"number": number}) for number in count())


def note(journal, clock, state, model="door", picture=None):
    picture = picture or JpegPair(state.encode(), b"n", {})
    change = Change(id_from_name(model), model, "unknown", state, picture=lambda: picture)
    journal.record(model, clock.uptime_s, [change])


def period_of(journal, *which):
    return journal.read(lambda reader: reader.period(*which))


def entries(journal):
    return journal.read(lambda reader: reader.latest(9999))


def after_a_power_cut(data):
    """A folder with only what has reached the disk."""
    return shutil.copytree(data / "journal", data / "cut" / "journal").parent


def picture_files(data):
    return list(data.glob("journal/pictures/*"))


def test_a_night_without_power_is_a_gap_and_not_a_shut_door(journal, clock, tmp_path):
    live(journal, clock, 2, HOUR_S + 100, pictures())
    cut = clock.now()
    clock.wait(8 * HOUR_S)
    with closing(Journal(after_a_power_cut(tmp_path))) as restarted:
        period = period_of(restarted)
        night = period_of(restarted, "door", cut + timedelta(hours=1), cut + timedelta(hours=2))
    [gap], [opened, shut] = period.gaps, period.changes
    assert cut - timedelta(seconds=SAVE_EVERY_S) <= gap.start <= cut
    assert (opened.until, shut.until, gap.end) == (shut.time, gap.start, clock.now())
    assert night.changes == []
    hour = cut + timedelta(hours=1), cut + timedelta(hours=2)
    assert night.gaps == [Gap(*hour, "door", "service off", gap.start, gap.end)]


def test_a_period_starts_with_the_state_that_held_then(journal, clock):
    start = clock.now()
    live(journal, clock, 4, HOUR_S, None)
    note(journal, clock, "full", "bin")
    period = period_of(
        journal, "door", start + timedelta(minutes=90), start + timedelta(minutes=150)
    )
    assert [entry.id for entry in period.changes] == [2, 3]


@pytest.mark.parametrize("behind_s", [DAY_S, 20_000 * DAY_S, -400 * DAY_S])
def test_changes_made_before_the_clock_was_set_get_their_true_times(behind_s, clock, tmp_path):
    with closing(Journal(tmp_path)) as journal:
        live(journal, clock, 1, 60, pictures())
    clock.wait(HOUR_S)
    true_time = clock.now()
    clock.unix_s -= behind_s
    with closing(Journal(tmp_path)) as journal:
        live(journal, clock, 1, 60, pictures())
        assert [entry.clock_behind for entry in entries(journal)] == [False, behind_s > 0]
        clock.unix_s += behind_s
        period = period_of(journal)
    assert (period.changes[1].time, period.changes[1].clock_behind) == (true_time, False)
    assert [gap.end - gap.start for gap in period.gaps] == [timedelta(hours=1)]
    assert len(picture_files(tmp_path)) == 4


def test_a_clock_that_falls_to_1970_does_not_take_the_past_with_it(journal, clock):
    live(journal, clock, 2, HOUR_S, None)
    before = entries(journal)
    clock.unix_s = 0
    assert entries(journal)[:2] == before
    assert period_of(journal).gaps == []


@given(
    st.lists(
        st.sampled_from(["change", "restart"])
        | st.sampled_from([-20_000 * DAY_S, -DAY_S, -30, HOUR_S, 4000 * DAY_S]),
        max_size=12,
    )
)
def test_no_clock_loses_a_change_or_disturbs_their_order(steps):
    with tempfile.TemporaryDirectory() as data, simulated_time() as clock:
        journal, true_s, states = Journal(Path(data)), clock.unix_s, []
        for step in steps:
            clock.wait(600)
            if step == "change":
                states.append(f"state {len(states)}")
                note(journal, clock, states[-1])
            elif step == "restart":
                journal.close()
                journal = Journal(Path(data))
            else:
                clock.unix_s = true_s + clock.uptime_s + step
        period, written = period_of(journal), entries(journal)
        journal.close()
    assert [entry.state for entry in written if entry.has_picture] == states
    assert {entry.id for entry in period.changes} == {entry.id for entry in written}
    assert all(one.until <= other.time for one, other in pairwise(period.changes))
    assert all(entry.time <= entry.until for entry in period.changes)
    assert all(gap.start < gap.end <= period.now for gap in period.gaps)


def test_flapping_keeps_every_change_but_few_pictures_and_saves(journal, clock, tmp_path):
    def saves():  # SQLite counts them in the file's header
        return int.from_bytes((tmp_path / "journal/journal.sqlite3").read_bytes()[24:28])

    live(journal, clock, 2 * FLAPPING_PICTURES, 6, pictures())
    saves_before, files_before = saves(), len(picture_files(tmp_path))
    live(journal, clock, 600, 6, pictures())
    new_pictures = (len(picture_files(tmp_path)) - files_before) // 2
    assert 0 < new_pictures <= 2 * HOUR_S / FLAPPING_APART_S
    assert saves() - saves_before <= new_pictures + 2 * HOUR_S / SAVE_EVERY_S
    assert len(entries(journal)) == 2 * FLAPPING_PICTURES + 600
    note(journal, clock, "ajar")
    assert entries(journal)[-1].has_picture


def test_old_changes_go_with_their_pictures(journal, clock, tmp_path):
    live(journal, clock, 3, 0.6 * KEPT_DAYS * DAY_S, pictures(), tick_s=30 * DAY_S)
    assert [entry.id for entry in entries(journal)] == [2, 3]
    assert len(picture_files(tmp_path)) == 4


def test_the_oldest_pictures_and_then_changes_make_room(journal, clock, tmp_path, monkeypatch):
    monkeypatch.setattr(journal_pictures, "KEPT_BYTES", 550)
    monkeypatch.setattr(journal_module, "KEPT_CHANGES", 8)
    live(journal, clock, 12, 60, pictures())
    assert [entry.has_picture for entry in entries(journal)] == [False] * 3 + [True] * 5
    assert sum(path.stat().st_size for path in picture_files(tmp_path)) == 500
    assert journal.pair(12).notes == {"number": 11}
    with pytest.raises(MissingError):
        journal.pair(5)


def test_recognisers_share_a_picture_until_both_are_forgotten(journal, clock, tmp_path):
    shared = next(pictures())
    for model in "door", "bin":
        note(journal, clock, "open", model, shared)
    journal.forget(id_from_name("door"))
    assert [entry.model for entry in entries(journal)] == ["bin"]
    assert len(picture_files(tmp_path)) == 2
    journal.forget(id_from_name("bin"))
    assert (len(entries(journal)), picture_files(tmp_path)) == (0, [])


def test_the_history_of_the_last_release_is_imported_once(clock, tmp_path):
    rows = [
        {"time": f"2026-05-01T{time}Z", "model": "Tür", "previous": previous, "state": state}
        for time, previous, state in [
            ("08:00:00.123456", "unknown", "open"),
            ("09:00:00.000001", "open", "shut"),
            ("20:00:00.500000", "unknown", "shut"),  # a restart
            ("07:00:00.250000", "shut", "open"),  # a clock set back
        ]
    ]
    (tmp_path / "history.json").write_text(json.dumps(rows))
    Journal(tmp_path).close()
    with closing(Journal(tmp_path)) as journal:
        found = entries(journal)
    assert [
        {"time": f"{e.time:%Y-%m-%dT%H:%M:%S.%fZ}", "model": e.model}
        | {"previous": e.previous, "state": e.state}
        for e in found
    ] == rows
    assert [entry.until for entry in found[:2]] == [found[1].time] * 2


DAMAGES = pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"S"),  # SQLite takes one byte for an empty database
        lambda path: path.write_bytes(path.read_bytes()[:2000]),
        lambda path: path.write_bytes(b"not a database" * 99),
    ],
    ids=["missing", "empty", "one byte", "cut short", "overwritten"],
)


@DAMAGES
def test_a_damaged_journal_is_set_aside_with_its_pictures(damage, clock, tmp_path):
    with closing(Journal(tmp_path)) as journal:
        note(journal, clock, "open")
    damage(tmp_path / "journal/journal.sqlite3")
    (tmp_path / "history.json").write_text("[{")
    with closing(Journal(tmp_path)) as journal:
        assert "damaged" in journal.problem
        note(journal, clock, "shut")
        assert len(entries(journal)) == 1
    assert len(list(tmp_path.glob("journal-damaged-*/pictures/*"))) == 2


@DAMAGES
def test_damage_while_running_is_told_and_the_state_goes_on(damage, journal, clock, tmp_path):
    note(journal, clock, "open")
    damage(tmp_path / "journal/journal.sqlite3")
    period_of(journal)
    clock.wait(SAVE_EVERY_S)
    journal.tick()
    note(journal, clock, "shut")
    assert "damaged" in journal.problem
    assert [(e.state, e.has_picture) for e in entries(journal)] == [("open", False), ("shut", True)]
    assert len(list(tmp_path.glob("journal-damaged-*/pictures/*"))) == 2


def test_an_out_of_date_index_costs_no_picture(clock, tmp_path):
    index = tmp_path / "journal/journal.sqlite3"
    with closing(Journal(tmp_path)) as journal:
        note(journal, clock, "open", "bin")
        older, of_the_bin = index.read_bytes(), set(picture_files(tmp_path))
        live(journal, clock, 3, 60, pictures())
    of_the_door = set(picture_files(tmp_path)) - of_the_bin
    index.write_bytes(older)
    with closing(Journal(tmp_path)) as journal:
        journal.forget(id_from_name("bin"))
    assert (len(of_the_door), set(picture_files(tmp_path))) == (6, of_the_door)


@contextmanager
def refusing_writes(journal):
    """As a card does that has become read-only."""

    def connect(path, real=sqlite3.connect, **options):
        name = path if path == ":memory:" else f"file:{path}?mode=ro"
        return real(name, uri=True, **options)

    journal._database.execute("PRAGMA query_only = true")
    with patch.object(sqlite3, "connect", connect):
        yield


def test_pictures_do_not_pile_up_while_their_rows_cannot_be_saved(journal, clock, tmp_path):
    note(journal, clock, "open")
    before = picture_files(tmp_path)
    with refusing_writes(journal):
        live(journal, clock, 3, 60, pictures())
    assert picture_files(tmp_path) == before


def test_a_journal_from_a_later_release_is_left_alone(clock, tmp_path):
    with closing(Journal(tmp_path)) as journal:
        note(journal, clock, "open")
    with closing(sqlite3.connect(path := tmp_path / "journal/journal.sqlite3")) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with closing(Journal(tmp_path)) as journal:
        note(journal, clock, "shut")
        assert "later release" in journal.problem
        assert [entry.state for entry in entries(journal)] == ["shut"]
    assert (path.read_bytes(), len(picture_files(tmp_path))) == (before, 2)


def test_a_disk_that_refuses_writes_is_reported_and_its_time_is_a_gap(journal, clock):
    live(journal, clock, 1, SAVE_EVERY_S, None)
    with refusing_writes(journal):
        live(journal, clock, 2, HOUR_S, None)
        assert "cannot be saved" in journal.problem
        assert [entry.state for entry in entries(journal)] == ["open", "open", "shut"]
    live(journal, clock, 1, SAVE_EVERY_S, None)
    period = period_of(journal)
    assert (journal.problem, len(period.changes)) == ("", 2)
    [gap] = period.gaps
    assert gap.end - gap.start >= timedelta(hours=2, seconds=-SAVE_EVERY_S)


def test_a_snapshot_of_a_running_journal_opens(journal, clock, tmp_path):
    live(journal, clock, 3, 1, None)  # the first is saved, and the others wait
    (copy := tmp_path / "copy/journal").mkdir(parents=True)
    (copy / "journal.sqlite3").write_bytes(snapshot(tmp_path / "journal/journal.sqlite3"))
    with closing(Journal(copy.parent)) as restored:
        assert (restored.problem, len(entries(restored))) == ("", 1)


def test_a_backup_adds_what_is_missing_once_and_leaves_the_rest_alone(clock, tmp_path):
    def backup():
        return shutil.copytree(
            tmp_path / "there", tempfile.mkdtemp(dir=tmp_path), dirs_exist_ok=True
        )

    (there := tmp_path / "there").mkdir()
    with closing(Journal(there)) as journal:
        live(journal, clock, 2, HOUR_S, pictures())
        door = entries(journal)
    clock.wait(2 * KEPT_DAYS * DAY_S)  # in a drawer
    with closing(Journal(tmp_path, lambda: {"new id": "porch"})) as journal:
        note(journal, clock, "shut", "gate")
        clock.wait(HOUR_S)
        gate = period_of(journal, "gate")
        for _ in range(2):
            journal.save()
            assert merge_journal(Path(backup()), tmp_path, {id_from_name("door"): "new id"}) == []
        assert period_of(journal, "gate") == gate
        clock.wait(DAY_S)
        journal.tick()
        *porch, last = entries(journal)
        assert [(e.model, e.time, e.until) for e in porch] == [
            ("porch", e.time, e.until) for e in door
        ]
        assert (last.model, last.until) == ("gate", clock.now())
        assert journal.pair(porch[1].id).notes == {"number": 1}
        assert len(picture_files(tmp_path)) == 6
        (Path(damaged := backup()) / "journal/journal.sqlite3").write_bytes(b"damaged" * 999)
        assert "could not be added" in merge_journal(Path(damaged), tmp_path, {})[0]


@pytest.mark.parametrize("writable", [True, False])
def test_a_journal_of_format_2_keeps_its_rows_under_lasting_ids(writable, journal, clock, tmp_path):
    released = Path(__file__).parents[1] / "released/data-0.2.0.zip"
    zipfile.ZipFile(released).extractall(data := tmp_path / "old")
    with closing(sqlite3.connect(data / "journal/journal.sqlite3")) as old, old:
        old.executescript("""
            DELETE FROM changes; DELETE FROM runs;
            INSERT INTO runs VALUES (1, 0, 100, 1.77e9, 0), (2, 200, 300, 1.77e9, 0),
                (-1, 250, 260, 1.76e9, 0);
            INSERT INTO changes (id, run, at_s, until_s, model, previous, state) VALUES
                (1, 1, 10, 20, 'lot/A', '', 'free'), (2, 1, 20, NULL, 'lot/A', '', 'taken'),
                (3, 2, 210, NULL, '.0123456789abcdef', '', 'open'),
                (4, -1, 255, NULL, 'given', '', 'shut');
        """)
    names = {id_from_name("lot"): "yard", "0123456789abcdef": None}
    with (
        nullcontext() if writable else refusing_writes(journal),
        closing(Journal(data, lambda: names)) as opened,
    ):
        assert [entry.id for entry in entries(opened)] == [1, 2, 4]
        names["0123456789abcdef"] = "shed"  # back from the trash
        assert bool(opened.problem) != writable
        found = [
            (e.model, e.state, e.time.timestamp(), e.until.timestamp()) for e in entries(opened)
        ]
    assert found == [
        ("yard/A", "free", 1.77e9 + 10, 1.77e9 + 20),
        ("yard/A", "taken", 1.77e9 + 20, 1.77e9 + 100),
        ("shed", "open", 1.77e9 + 210, 1.77e9 + 300),
        ("given", "shut", 1.76e9 + 255, 1.76e9 + 260),
    ]

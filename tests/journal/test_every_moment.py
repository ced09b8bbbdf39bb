"""Every moment is a state or a gap, once, for each recogniser and region."""

import csv
import io
import tempfile
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.journal import simulated_time
from nirscene.live.cameras import Cameras
from nirscene.live.held import HeldStates
from nirscene.service.journal import JournalKeeper
from nirscene.service.journal_csv import as_csv
from nirscene.store import journal_rows
from nirscene.store.folder import DataFolder

HOUR_S = 3600
NAMES = "door", "lot/A", "lot/B"
NO_PICTURE = SimpleNamespace(
    result_of=lambda _: None, withheld={}, pair=SimpleNamespace(too_dark=True)
)
STEPS = st.one_of(
    st.tuples(st.just("see"), st.sampled_from(NAMES), st.sampled_from(["unknown", "a", "b"])),
    st.tuples(st.just("watch"), st.sampled_from([1, 7, HOUR_S])),
    st.tuples(st.sampled_from(["freeze", "restart"]), st.sampled_from([11, 87, 34 * HOUR_S])),
    st.tuples(st.just("remove"), st.sampled_from(NAMES)),
    st.tuples(st.just("fail"), st.sampled_from([0, 120])),
)


class Life:
    """Things that befall a service. `truth` has the states that held between each two times."""

    def __init__(self, data, clock):
        self.data, self.clock, self.stack = data, clock, ExitStack()
        self.truth = []
        self.start()

    def start(self):
        cameras = Cameras(print)
        self.keeper = JournalKeeper(DataFolder(self.data, ["door", "lot"]), cameras, print)
        self.stack.enter_context(self.keeper)
        self.held, self.states = HeldStates(cameras.events.publish), {}

    def wait(self, seconds, states):
        self.truth.append((self.clock.unix_s, self.clock.unix_s + seconds, states))
        self.keeper.read(lambda _: self.clock.wait(seconds))  # while its thread reads no clock

    def see(self, name, state):
        self.states = self.states | {name: state}
        self.held.see(self.states, NO_PICTURE)

    def watch(self, seconds, seeming=None):
        for left_s in range(seconds, 0, -10):
            self.wait(min(left_s, 10), seeming or self.states)
            self.held.note_step(None)

    def freeze(self, seconds):
        self.wait(seconds, {})
        self.held.note_step(None)

    def restart(self, seconds):
        self.stack.close()
        self.clock.wait(seconds)
        self.start()

    def remove(self, name):
        self.states = {key: state for key, state in self.states.items() if key != name}
        self.held.keep(self.states)

    def fail(self, unnoticed_s):
        self.states = dict.fromkeys(self.states, "camera fault")
        self.watch(unnoticed_s)
        self.held.fail(self.states, "It froze", unnoticed_s)

    def seconds_by_state(self, name, start_s, end_s):
        """Time without a state counts as ""."""
        totals = Counter()
        for from_s, to_s, states in self.truth:
            if name in states:
                totals[states[name]] += max(min(to_s, end_s) - max(from_s, start_s), 0)
        totals[""] = end_s - start_s - totals.total()
        return +totals


@settings(max_examples=60)
@given(st.lists(STEPS, min_size=4, max_size=14), st.floats(-0.2, 0.9), st.floats(0.1, 1.2))
@example([("watch", 7), ("freeze", 87), ("watch", 7), ("restart", 34 * HOUR_S)], 0.3, 0.5)
def test_states_and_gaps_fill_any_period_as_they_happened(steps, start_share, length_share):
    with tempfile.TemporaryDirectory() as data, simulated_time() as clock:
        life, began_s = Life(Path(data), clock), clock.unix_s
        with life.stack:
            for name in NAMES:
                life.see(name, "unknown")
            for step, *values in [("watch", 20), *steps]:
                getattr(life, step)(*values)
            lived_s = clock.unix_s - began_s
            start_s = began_s + round(start_share * lived_s)
            end_s = start_s + round(length_share * lived_s)
            start, end = (datetime.fromtimestamp(each, UTC) for each in (start_s, end_s))
            period = life.keeper.read(lambda reader: reader.period(None, start, end))
            table = life.keeper.read(lambda reader: as_csv(reader, None, start, end))
    rows = list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
    for name in NAMES:
        spans = sorted(
            [
                (max(e.time, start), min(e.until, end), e.state)
                for e in period.changes
                if e.model == name
            ]
            + [(gap.start, gap.end, "") for gap in period.gaps if gap.model == name]
        )
        assert (spans[0][0], spans[-1][1]) == (start, min(end, period.now))
        assert all(one[1] == other[0] for one, other in pairwise(spans))
        in_api, in_csv = Counter(), Counter()
        for since, until, state in spans:
            in_api[state] += (until - since).total_seconds()
        for row in rows:
            in_csv[row["state"]] += int(row["seconds"]) * (row["recogniser"] == name)
        assert +in_api == +in_csv == life.seconds_by_state(name, start_s, min(end_s, clock.unix_s))


def test_the_csv_has_the_rows_that_the_api_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_rows, "MOST_ROWS", 3)
    with simulated_time() as clock, (life := Life(tmp_path, clock)).stack:
        for state in "ababa":
            life.see("door", state)
            life.watch(5)
        period = life.keeper.read(lambda reader: reader.period())
        table = life.keeper.read(lambda reader: as_csv(reader, "door", None, None))
    assert ([entry.id for entry in period.changes], period.truncated) == ([3, 4, 5], True)
    assert len(table.splitlines()) == 1 + 5

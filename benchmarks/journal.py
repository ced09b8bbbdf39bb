"""What the journal costs: the time to open a year, and the bytes that a day writes.

    python -m benchmarks.journal

Days pass on a simulated clock. The pictures are the EPFL pairs, 640 pixels long.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import numpy as np
from pydantic import TypeAdapter

from benchmarks.common import EPFL, load_pairs, print_table, written_mb
from nirscene.service.journal_csv import as_csv
from nirscene.store import journal_clock
from nirscene.store.journal import Journal
from nirscene.store.journal_clock import DAY_S
from nirscene.store.journal_pictures import JpegPair, to_jpeg
from nirscene.store.journal_rows import Change, Period

TICK_S = 30  # as the service ticks


class SimulatedTime:
    """Stands in for the module `time`. Set `unix_s` to make the calendar jump."""

    CLOCK_MONOTONIC, CLOCK_BOOTTIME = range(2)

    def __init__(self):
        self.unix_s = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
        self.awake_s = self.asleep_s = 0.0

    def time(self):
        return self.unix_s

    def monotonic(self):
        return self.awake_s

    def clock_gettime(self, clock):
        return self.awake_s + (self.asleep_s if clock == self.CLOCK_BOOTTIME else 0)

    def now(self):
        return datetime.fromtimestamp(self.unix_s, UTC)

    def wait(self, seconds):
        self.unix_s += seconds
        self.awake_s += seconds


@contextmanager
def simulated_time() -> Iterator[SimulatedTime]:
    with patch.object(journal_clock, "time", SimulatedTime()) as clock:
        yield clock


def live(journal, clock, changes, apart_s, pictures, tick_s=TICK_S):
    """A door that opens and shuts."""
    for number in range(changes):
        previous, state = ("open", "shut")[:: 1 if number % 2 else -1]
        change = Change(clock.now(), "door", previous, state, 0.97)
        journal.record(change, pictures and (lambda: next(pictures)))
        ticks = max(round(apart_s / tick_s), 1)
        for _ in range(ticks):
            clock.wait(apart_s / ticks)
            journal.tick()


def daily_writes(pictures):
    for day, changes in ("100 changes", 100), ("a change every 6 s", DAY_S // 6):
        with (
            tempfile.TemporaryDirectory() as data,
            simulated_time() as clock,
            closing(Journal(Path(data))) as journal,
        ):
            for which in "first", "second":
                before = written_mb()
                live(journal, clock, changes, DAY_S / changes, cycle(pictures))
                yield f"{day}, {which} day", *(written_mb() - before).round(1)


def opening_times():
    """Each includes opening the file, as after a restart, and making the answer's text."""
    as_json = TypeAdapter(Period).dump_json
    in_memory = "/dev/shm"  # filling it saves 36,500 times, and only reading is timed
    with tempfile.TemporaryDirectory(dir=in_memory) as data, simulated_time() as clock:
        with closing(Journal(Path(data))) as journal:
            live(journal, clock, 24_000, DAY_S / 100, None, DAY_S)
            # About as many pictures as the journal's size allows; their content is not read.
            small = (JpegPair(b"rgb", b"nir", {}) for _ in range(12_500))
            live(journal, clock, 12_500, DAY_S / 100, small, DAY_S)
        for what, days, encode in (
            ("a day", 1, as_json),
            ("a week", 7, as_json),
            ("the year", 366, as_json),
            ("the year as CSV", 366, as_csv),
        ):
            taken_s = []
            for _ in range(3):
                started_s = time.perf_counter()
                with closing(Journal(Path(data))) as journal:
                    period = journal.period("door", clock.now() - timedelta(days))
                    encode(period)
                taken_s.append(time.perf_counter() - started_s)
            yield what, len(period.changes), round(1000 * statistics.median(taken_s))


def main():
    print_table(["Opening a year of 100 changes a day", "Changes", "ms"], opening_times())
    _, pairs = load_pairs(EPFL)
    pictures = [JpegPair(to_jpeg(rgb), to_jpeg(nir), {}) for rgb, nir in pairs]
    np.random.default_rng(0).shuffle(pictures)
    print_table(["Day", "MB written", "MB in whole blocks"], daily_writes(pictures))


if __name__ == "__main__":
    main()

"""What the journal costs: the processor time to read it, and the bytes that a day writes.

    python -m benchmarks.journal

Days pass on a simulated clock. The pictures are the EPFL pairs, 640 pixels long.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import numpy as np
from pydantic import TypeAdapter

from benchmarks.common import EPFL, load_pairs, print_table, written_mb
from nirscene.device import clock as device_clock
from nirscene.service.journal_csv import as_csv
from nirscene.store import journal_clock
from nirscene.store.identity import id_from_name
from nirscene.store.journal import Change, Journal
from nirscene.store.journal_clock import DAY_S
from nirscene.store.journal_pictures import JpegPair, to_jpeg
from nirscene.store.journal_rows import Period

TICK_S = 30  # as the service ticks


class SimulatedTime:
    """Stands in for the module `time`. Set `unix_s` to make the calendar jump."""

    def __init__(self):
        self.unix_s = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
        self.uptime_s = 0.0

    def time(self):
        return self.unix_s

    def monotonic(self):
        return self.uptime_s

    def now(self):
        return datetime.fromtimestamp(self.unix_s, UTC)

    def wait(self, seconds):
        self.unix_s += seconds
        self.uptime_s += seconds


@contextmanager
def simulated_time() -> Iterator[SimulatedTime]:
    clock = SimulatedTime()
    with patch.object(journal_clock, "time", clock), patch.object(device_clock, "time", clock):
        yield clock


def live(journal, clock, changes, apart_s, pictures, tick_s=TICK_S):
    """A door that opens and shuts."""
    picture = pictures and (lambda: next(pictures))
    for number in range(changes):
        previous, state = ("open", "shut")[:: 1 if number % 2 else -1]
        confidence = 0.9 + number % 997 / 10_000
        change = Change(id_from_name("door"), "door", previous, state, confidence, picture=picture)
        journal.record("door", clock.uptime_s, [change])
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


def as_json(reader, model, start, end):
    return TypeAdapter(Period).dump_json(reader.period(model, start, end))


def reading_times():
    in_memory = "/dev/shm"  # filling it saves 36,500 times, and only reading is timed
    with (
        tempfile.TemporaryDirectory(dir=in_memory) as data,
        simulated_time() as clock,
        closing(Journal(Path(data))) as journal,
    ):
        live(journal, clock, 36_500, DAY_S / 100, None, DAY_S)
        for what, days in ("a day", 1), ("a week", 7), ("the year", 366):
            period = {"model": "door", "start": clock.now() - timedelta(days), "end": None}
            yield what, *(median_ms(journal, partial(e, **period)) for e in (as_json, as_csv))


def median_ms(journal, encode):
    taken_s = []
    for _ in range(5):
        started_s = time.process_time()
        journal.read(encode)
        taken_s.append(time.process_time() - started_s)
    return round(1000 * statistics.median(taken_s))


def main():
    print_table(["From a year of 100 changes a day", "JSON, ms", "CSV, ms"], reading_times())
    _, pairs = load_pairs(EPFL)
    pictures = [JpegPair(to_jpeg(rgb), to_jpeg(nir), {}) for rgb, nir in pairs]
    np.random.default_rng(0).shuffle(pictures)
    print_table(["Day", "MB written", "MB in whole blocks"], daily_writes(pictures))


if __name__ == "__main__":
    main()

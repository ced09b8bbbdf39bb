"""The journal as a spreadsheet."""

import io
import time
from datetime import datetime
from functools import lru_cache

from nirscene.spreadsheet import csv_row
from nirscene.store.journal_rows import Gap, Reader, unix_span

_HEADER = (
    *("time", "until", "seconds", "recogniser", "previous", "state"),
    *("confidence", "reason", "corrected", "note"),
)


def as_csv(
    reader: Reader, model: str | None, start: datetime | None, end: datetime | None
) -> bytes:
    """A row for each state and gap, cut to the period. Times are local, with their offset.

    Times are rounded before they are subtracted, so each recogniser's seconds add up exactly.
    """
    start_s, end_s = unix_span(start, end)
    file = io.BytesIO()
    file.write(csv_row(_HEADER).encode("utf-8-sig"))
    for row in reader.timeline(model, start, end):
        if isinstance(row, Gap):
            began, cells = row.start, _cells(row.model, *[None] * 5, row.reason)
        else:
            confidence = None if row.confidence is None else round(row.confidence, 3)
            note = "clock behind" if row.clock_behind else None
            said = row.model, row.previous, row.state, confidence, row.reason, row.corrected
            began, cells = row.time, _cells(*said, note)
        from_s = int(max(began.timestamp(), start_s))
        to_s = int(min(row.until.timestamp(), end_s))
        if to_s > from_s or not isinstance(row, Gap):
            file.write(f"{_local(from_s)},{_local(to_s)},{to_s - from_s},{cells}".encode())
    return file.getvalue()


@lru_cache(maxsize=4096)  # most rows say what another has said
def _cells(*cells: str | float | None) -> str:
    return csv_row(cells)


@lru_cache(maxsize=64)  # one row's end is the next one's start
def _local(unix_s: int) -> str:
    text = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(unix_s))
    return f"{text[:-2]}:{text[-2:]}"

"""The journal as a spreadsheet."""

from datetime import datetime

from nirscene.spreadsheet import csv_row
from nirscene.store.journal_rows import Period

_HEADER = (
    *("time", "until", "seconds", "recogniser", "previous", "state"),
    *("confidence", "reason", "corrected", "note"),
)
_Cells = tuple[str | float | None, ...]


def as_csv(period: Period) -> str:
    """A row for each change and each gap, by time. Times are local, with their offset."""
    rows: list[tuple[datetime, datetime, _Cells]] = []
    for entry in period.changes:
        confidence = None if entry.confidence is None else round(entry.confidence, 3)
        note = "clock behind" if entry.clock_behind else None
        cells = entry.model, entry.previous, entry.state, confidence, entry.reason, entry.corrected
        rows.append((entry.time, entry.until, (*cells, note)))
    no_change = (None,) * 6
    rows += [(gap.start, gap.end, (*no_change, "service off")) for gap in period.gaps]
    lines = [csv_row(_HEADER)]
    for start, end, rest in sorted(rows, key=lambda row: row[0]):
        seconds = round((end - start).total_seconds())
        lines.append(csv_row((_local(start), _local(end), seconds, *rest)))
    return "".join(lines)


def _local(time: datetime) -> str:
    return time.astimezone().isoformat(timespec="seconds")

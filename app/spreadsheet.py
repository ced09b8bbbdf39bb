"""CSV rows that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

# A spreadsheet runs a cell that starts with one of these signs as a formula. Where its list
# separator is a semicolon or a tab, a new cell can also start in the middle of our text.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])")


def csv_row(cells: Iterable[str | float | None]) -> str:
    """One CSV row, ending in CRLF. None is an empty cell, and numbers are written as they are.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, so it stays text.
    """
    row = io.StringIO()
    csv.writer(row).writerow(
        _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell for cell in cells
    )
    return row.getvalue()

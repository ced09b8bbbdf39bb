"""What a study found, and the page, table and plots that it is written as."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from nirscene.offline.reports.pages import write_page
from nirscene.pipeline.atomic import write_atomically

Cell = str | int | float | None


@dataclass(frozen=True)
class Findings:
    """Everything on one study's page."""

    title: str
    claim: str  # the paper's
    method: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    plots: dict[str, Figure]  # by the end of the file's name
    remarks: Sequence[str] = ()
    classes: Sequence[str] = ()
    confusions: dict[str, list[list[int]]] = field(default_factory=dict)


def write_findings(folder: Path, study: str, findings: Findings) -> Path:
    """Write `STUDY.html`, `STUDY.csv` and each `STUDY-PLOT.png`, and return the page's path."""
    rows = [[round(c, 2) if isinstance(c, float) else c for c in row] for row in findings.rows]
    folder.mkdir(parents=True, exist_ok=True)
    csv.writer(table := io.StringIO()).writerows([findings.columns, *rows])
    write_atomically(folder / f"{study}.csv", table.getvalue().encode())
    for name, figure in findings.plots.items():
        figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
        write_atomically(folder / f"{study}-{name}.png", picture.getvalue())
    values = vars(findings) | {"rows": rows, "study": study}
    return write_page(folder / f"{study}.html", "study.html", **values)

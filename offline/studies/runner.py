"""Which studies a dataset allows, and running them into a report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from nirscene.offline.reports.pages import write_page
from nirscene.offline.studies.accuracy import compare
from nirscene.offline.studies.attention import study_attention
from nirscene.offline.studies.bands import study_bands
from nirscene.offline.studies.comparisons import COMPARISONS
from nirscene.offline.studies.findings import Findings, write_findings
from nirscene.offline.studies.lab import Lab
from nirscene.pipeline.errors import InputError

STUDIES: dict[str, Callable[[Lab], Findings]] = {
    "bands": study_bands,
    **{name: partial(compare, name) for name in COMPARISONS},
    "attention": study_attention,
}
_LEAST_EXAMPLES = 4  # one set aside, two to train on and one to test


def choose_studies(lab: Lab, wanted: str) -> list[str]:
    """`wanted` is one study, which must fit the data, or `all`: those that do."""
    obstacles = {name: _obstacle(lab, name) for name in STUDIES if wanted in (name, "all")}
    fitting = [name for name, obstacle in obstacles.items() if obstacle is None]
    if not fitting:
        name, obstacle = obstacles.popitem()
        raise InputError(f"{lab.root}: the study '{name}' needs {obstacle}")
    return fitting


def run_study(lab: Lab, study: str, folder: Path) -> Path:
    """Write the study's page, and an index of all the studies now in `folder`."""
    page = write_findings(folder, study, STUDIES[study](lab))
    done = [name for name in STUDIES if (folder / f"{name}.html").exists()]
    write_page(folder / "index.html", "studies.html", title="Studies", studies=done)
    return page


def _obstacle(lab: Lab, study: str) -> str | None:
    sizes = np.bincount(lab.dataset.labels)
    if study in ("bands", "keypoints") and not lab.dataset.has_nir:
        return "RGB+NIR pairs"
    if study == "bands":
        return None
    if len(sizes) < 2:
        return "two classes or more"
    if sizes.min() < _LEAST_EXAMPLES and not (study == "attention" and lab.is_divided):
        return f"at least {_LEAST_EXAMPLES} examples of each class"
    return None

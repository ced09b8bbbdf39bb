"""The page that `evaluate --report` writes."""

from functools import partial
from pathlib import Path

import numpy as np

from nirscene.offline.evaluation import Evaluation, Outcome
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.reports.pages import data_url, write_page
from nirscene.pipeline.pair import as_rgb
from nirscene.pipeline.view import fit_within, make_view

_MISTAKES_SHOWN = 120
_PICTURE_PX = 260


def write_report(folder: Path, evaluation: Evaluation, title: str) -> Path:
    wrong = [o for o in evaluation.outcomes if o.result.best != o.actual]
    worst = {(o.files, o.region): o for o in sorted(wrong, key=lambda o: o.result.confidence)}
    shown = sorted(worst.values(), key=lambda o: -o.result.confidence)[:_MISTAKES_SHOWN]
    return write_page(
        folder / "index.html",
        "evaluation.html",
        title=title,
        summary=evaluation.sentence(),
        figures=evaluation.as_dict(),
        mistaken=len(worst),
        mistakes=[(outcome, _thumbnail(outcome)) for outcome in shown],
    )


def _thumbnail(outcome: Outcome) -> str:
    pair = read_pair(outcome.files, short_side_px=None if outcome.region else _PICTURE_PX)
    view = make_view(pair, None, outcome.region, partial(fit_within, long_side_px=_PICTURE_PX))
    halves = [view.rgb] if view.nir is None else [view.rgb, as_rgb(view.nir)]
    return data_url(encode_image(np.hstack(halves), ".jpg"), "image/jpeg")

"""The page that `evaluate --report` writes."""

from pathlib import Path

import numpy as np

from nirscene.offline.evaluation import Evaluation
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.pairing import PairFiles
from nirscene.offline.reports.pages import data_url, write_page
from nirscene.pipeline.pair import as_rgb
from nirscene.pipeline.view import fit_within, shrink

_MISTAKES_SHOWN = 120
_PICTURE_PX = 260


def write_report(folder: Path, evaluation: Evaluation, title: str) -> Path:
    wrong = [o for o in evaluation.outcomes if o.result.best != o.actual]
    worst = {o.files: o for o in sorted(wrong, key=lambda o: o.result.confidence)}
    shown = sorted(worst.values(), key=lambda o: -o.result.confidence)[:_MISTAKES_SHOWN]
    return write_page(
        folder / "index.html",
        "evaluation.html",
        title=title,
        summary=evaluation.sentence(),
        figures=evaluation.as_dict(),
        mistaken=len(worst),
        mistakes=[(outcome, _thumbnail(outcome.files)) for outcome in shown],
    )


def _thumbnail(files: PairFiles) -> str:
    pair = read_pair(files, short_side_px=_PICTURE_PX)
    size = fit_within(pair.rgb.shape[1], pair.rgb.shape[0], _PICTURE_PX)
    halves = [shrink(pair.rgb, size)]
    if pair.nir is not None:
        halves.append(as_rgb(shrink(pair.nir, size)))
    return data_url(encode_image(np.hstack(halves), ".jpg"), "image/jpeg")

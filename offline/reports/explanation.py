"""One picture of why a model answered as it did."""

import io
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure

from nirscene.offline.reports import overlays
from nirscene.pipeline.result import Explanation, Result

_BARS = 10

# A class name in a script that the font lacks is drawn as boxes, which is not worth a warning.
warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")


def draw_explanation(explanation: Explanation, title: str) -> bytes:
    """A PNG of the pair, the evidence with its scale, the attended patches and the scores."""
    view, result = explanation.view, explanation.result
    figure = Figure(figsize=(13, 7), dpi=100)
    grid = figure.add_gridspec(2, 3, left=0.01, right=0.98, top=0.88, bottom=0.09, wspace=0.04)
    attended = f"The {len(explanation.attended)} patches used: blue tells most, red least"
    panels = [
        ("Visible", view.rgb),
        ("NIR", view.nir),
        ("What spoke for the answer", overlays.evidence_picture(explanation)),
        (attended, overlays.attention_overlay(explanation) if len(explanation.frames) else None),
    ]
    for number, (caption, picture) in enumerate(panels):
        if picture is not None:
            axes = figure.add_subplot(grid[divmod(number, 2)])
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
            axes.set_title(caption, fontsize=11)
            axes.set_axis_off()
    _draw_scale(figure.add_axes((0.04, 0.06, 0.25, 0.015)), explanation)
    _draw_scores(figure.add_subplot(grid[:, 2]), result)

    answer = f"unknown ({result.reason})" if result.label is None else result.label
    figure.suptitle(f"{title}: {answer}", fontsize=14, parse_math=False)
    figure.savefig(buffer := io.BytesIO(), format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def _draw_scale(axes: Axes, explanation: Explanation) -> None:
    """A colour bar, whose ends say which class a tile of that colour favours, and by how much."""
    scale = overlays.evidence_scale(explanation)
    stops = np.array([overlays.FOR_RUNNER_UP, (200, 200, 200), overlays.FOR_ANSWER]) / 255
    colours = LinearSegmentedColormap.from_list("evidence", stops)
    bar = axes.figure.colorbar(
        ScalarMappable(CenteredNorm(halfrange=scale), colours), axes, orientation="horizontal"
    )
    names = explanation.runner_up or "", explanation.result.best
    left, right = (f"{name}\nodds ×{np.exp(min(scale, 20)):.3g}" for name in names)
    bar.set_ticks([-scale, 0, scale], labels=[left, "neither", right], parse_math=False, size=9)


def _draw_scores(axes: Axes, result: Result) -> None:
    ranked = sorted(result.scores.items(), key=lambda item: -item[1])[:_BARS]
    for row, (name, probability) in enumerate(ranked):
        axes.barh(row, probability, 0.35, color="#ff7800" if name == result.label else "#a9b4c2")
        axes.text(0.01, row - 0.25, f"{name}  {probability:.0%}", parse_math=False)
    axes.set(xlim=(0, 1), ylim=(max(len(ranked), 5) - 0.4, -0.7), yticks=[], title="Scores")
    axes.spines[["top", "right"]].set_visible(False)

"""One picture of why a model answered as it did."""

import io
import warnings

from matplotlib.figure import Figure

from nirscene.offline.reports.overlays import attention_overlay, entropy_overlay
from nirscene.pipeline.result import Explanation

_BARS = 10

# A class name in a script that the font lacks is drawn as boxes, which is not worth a warning.
warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")


def draw_explanation(explanation: Explanation, title: str) -> bytes:
    """A PNG of the pair, the patches by entropy, the attended ones, and the posterior."""
    view, result = explanation.view, explanation.result
    figure = Figure(figsize=(13, 6.4), dpi=100)
    grid = figure.add_gridspec(2, 3, left=0.01, right=0.98, top=0.88, bottom=0.05, wspace=0.04)
    attended = f"Attended: {len(explanation.attended)} of {len(explanation.frames)} patches"
    panels = {
        (0, 0): ("Visible", view.rgb),
        (0, 1): ("NIR", view.nir),
        (1, 0): ("Predicted entropy: blue is informative", entropy_overlay(explanation)),
        (1, 1): (attended, attention_overlay(explanation)),
    }
    for place, (caption, picture) in panels.items():
        if picture is not None:
            axes = figure.add_subplot(grid[place])
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
            axes.set_title(caption, fontsize=11)
            axes.set_axis_off()

    ranked = sorted(result.scores.items(), key=lambda item: -item[1])[:_BARS]
    axes = figure.add_subplot(grid[:, 2])
    for row, (name, probability) in enumerate(ranked):
        axes.barh(row, probability, 0.35, color="#2a7de1" if name == result.label else "#a9b4c2")
        axes.text(0.01, row - 0.25, f"{name}  {probability:.0%}", parse_math=False)
    axes.set(xlim=(0, 1), ylim=(max(len(ranked), 5) - 0.4, -0.7), yticks=[], title="Posterior")
    axes.spines[["top", "right"]].set_visible(False)

    answer = f"unknown ({result.reason})" if result.label is None else result.label
    figure.suptitle(f"{title}: {answer}", fontsize=14, parse_math=False)
    figure.savefig(buffer := io.BytesIO(), format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()

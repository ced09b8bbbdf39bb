"""What `train` and `inspect` say of a model."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nirscene.pipeline.manifest import Summary
    from nirscene.pipeline.model import Model

_CONFUSIONS_SHOWN = 5


def describe_model(model: "Model", path: Path) -> str:
    """Its file, classes, held-out figures and advice, as lines of text."""
    summary = model.summary
    lines = [
        f"{path}: {model.settings.preset} model, {model.manifest.bands.upper()}, "
        f"{path.stat().st_size / 1000:.0f} kB",
        "Classes: " + ", ".join(f"{name} ({count})" for name, count in summary.examples.items()),
    ]
    if model.settings.regions:
        lines.append(f"Regions: {', '.join(model.settings.regions)}")
    if summary.accuracy is not None and summary.answered is not None:
        lines.append(
            f"Cross-validated accuracy {summary.accuracy:.1%}; answers {summary.answered:.0%}"
        )
        confused = [
            f"{entry.actual} for {entry.taken_for} ({entry.count})"
            for entry in summary.confusions[:_CONFUSIONS_SHOWN]
        ]
        lines.append(f"Confuses: {', '.join(confused) or 'none'}")
    lines += [*_by_class(summary), *summary.notes]
    if region := summary.suggested_region:
        sides = ", ".join(f"{side}: {round(at, 3):g}" for side, at in region.model_dump().items())
        lines += [
            "The classes differ mostly in one part of the view. To look only there, put this line "
            "in a settings file and train again with --config:",
            f"roi: {{{sides}}}",
        ]
    return "\n".join(lines)


def _by_class(summary: "Summary") -> list[str]:
    """A table of each class's held-out figures, and which classes need more examples."""
    if not summary.by_class:
        return []
    reports, width = summary.by_class.values(), max(map(len, summary.by_class))
    columns: dict[str, list[float | None]] = {
        "accuracy": [report.accuracy for report in reports],
        "named": [report.named for report in reports],
        "with NIR": [report.with_nir for report in reports],
        "colour alone": [report.without_nir for report in reports],
    }
    shown = {
        title: ["" if share is None else f"{share:.0%}" for share in shares]
        for title, shares in columns.items()
        if any(share is not None for share in shares)
    }
    rows = zip(["", *summary.by_class], [shown, *zip(*shown.values(), strict=True)], strict=True)
    lines = [f"  {name:{width}}" + "".join(f"{cell:>14}" for cell in row) for name, row in rows]
    if lacking := [name for name, report in summary.by_class.items() if report.needs_more]:
        lines.append(f"Needs more examples, from other days and hours: {', '.join(lacking)}")
    return lines

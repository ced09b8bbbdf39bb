"""The MSIFT paper's accuracy studies: what each compares, and the published figures.

The paper has the EPFL set for data with NIR, and Oliva and Torralba's 8 scenes for data without.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from nirscene.offline.studies.features import Descriptor
from nirscene.offline.studies.trials import Trial

# The published accuracies, in percent. A number as a column is SIFT reduced to that many values.
_EPFL_COLUMNS = ("HMAX", "GIST", "SIFT", 64, 128, 256)
_EPFL = {
    "l": (50.3, 59.9, 59.8, 59.6, 60.4),
    "li": (55.9, 60.4, 64.1, 59.7, 63.2, 62.7),
    "rgb": (53.4, 60.0, 62.9, 60.5, 61.2, 63.0),
    "rgbi": (57.1, 60.0, 67.5, 62.6, 63.8, 64.6),
    "opp": (51.6, 64.2, 67.0, 59.2, 63.0, 65.2),
    "nopp": (52.2, 64.6, 66.0, 60.6, 61.9, 63.6),
    "lrg": (56.4, 66.3, 65.9, 61.5, 66.2, 65.3),
    "pca1": (51.1, 58.8, 60.6, 61.2, 61.7),
    "pca2": (55.1, 62.9, 64.9, 60.9, 63.8, 65.5),
    "pca3": (57.2, 63.1, 70.0, 63.6, 68.1, 68.2),
    "pca4": (59.2, 65.9, 73.1, 65.6, 69.6, 72.0),
    "rnd": (54.1, 58.2, 63.6),
}
_SCENES = {
    "l": (70.6, 76.9, 68.0),
    "rgb": (74.0, 76.0, 67.9),
    "opp": (69.6, 77.8, 69.0),
    "nopp": (70.6, 75.3, 69.6),
    "lrg": (72.3, 76.6, 65.3),
    "pca1": (70.5, 77.0, 68.3),
    "pca2": (73.0, 76.8, 69.6),
    "pca3": (72.8, 77.3, 68.0),
}
_POOLING = {"mean": 53.6, "median": 57.1, "max": 47.6}
# By the paper's name for each band: our `keypoints.band`, and the published accuracy.
_KEYPOINT_BANDS = {"luminance": ("luminance", 73.1), "nir": ("nir", 69.9), "pca1": ("first", 71.5)}
_CONSTANCY = {False: 65.6, True: 68.0}


@dataclass(frozen=True)
class TrialSet:
    """One study: the configurations that it compares."""

    title: str
    claim: str  # the paper's
    trials: Callable[[bool], list[Trial]]  # given whether the data has NIR


def band_count(space: str, has_nir: bool) -> int:
    """How many bands a colour space has."""
    if space.startswith("pca"):
        return int(space[-1])
    return {"l": 1, "li": 2, "rgbi": 4, "rnd": 3 + has_nir}.get(space, 3)


def _table(has_nir: bool) -> dict[str, dict[str | int, float]]:
    """The published accuracy by colour space and column. The paper left some columns empty."""
    rows = (_EPFL if has_nir else _SCENES).items()
    return {space: dict(zip(_EPFL_COLUMNS, row, strict=False)) for space, row in rows}


def all_components(has_nir: bool) -> str:
    """The learned colour space that keeps every band: with NIR, that of MSIFT."""
    return "pca4" if has_nir else "pca3"


def _colour(has_nir: bool) -> list[Trial]:
    return [
        Trial(descriptor, space, published[descriptor], descriptor)
        for descriptor in get_args(Descriptor)
        for space, published in _table(has_nir).items()
    ]


def _dimensions(has_nir: bool) -> list[Trial]:
    return [
        Trial(str(size or "all"), space, published.get(size or "SIFT"), dimensions=size)
        for space, published in _table(has_nir).items()
        for size in (64, 128, 256, None)
        if space != "rnd" and (size or 0) < 128 * band_count(space, has_nir)
    ]


def _pooling(has_nir: bool) -> list[Trial]:
    space = all_components(has_nir)
    return [Trial("concatenated", space, _table(has_nir)[space]["SIFT"])] + [
        Trial(pool, space, published if has_nir else None, keypoints={"pooling": pool})
        for pool, published in _POOLING.items()
    ]


def _keypoints(has_nir: bool) -> list[Trial]:
    return [
        Trial(name, "pca4", published, keypoints={"band": band})
        for name, (band, published) in _KEYPOINT_BANDS.items()
    ]


def _jpeg(has_nir: bool) -> list[Trial]:
    return [
        Trial(f"quality {quality}" if quality else "as given", space, jpeg_quality=quality)
        for space in ("l", "opp")
        for quality in (None, 40, 10)
    ]


def _chroma(has_nir: bool) -> list[Trial]:
    return [
        Trial(f"×{scale}", space, keypoints={"chroma_scale": scale})
        for space in ("opp", all_components(has_nir))
        for scale in (1, 2, 4)
    ]


def _constancy(has_nir: bool) -> list[Trial]:
    return [
        Trial(
            "grey world" if constancy else "as given",
            space,
            published if space == "pca3" and not has_nir else None,
            constancy=constancy,
        )
        for space in ("opp", all_components(has_nir))
        for constancy, published in _CONSTANCY.items()
    ]


COMPARISONS = {
    "colour": TrialSet(
        "Descriptors and colour spaces",
        "With NIR, SIFT on all four components (MSIFT) is best. Without, colour adds little.",
        _colour,
    ),
    "dimensions": TrialSet(
        "Accuracy against PCA size",
        "Reduced to the size of grey SIFT, MSIFT keeps most of its lead.",
        _dimensions,
    ),
    "pooling": TrialSet(
        "Pooling the bands",
        "Pooling the bands' gradients is much worse than concatenating them.",
        _pooling,
    ),
    "keypoints": TrialSet(
        "The band that finds the keypoints",
        "Luminance is a little better than the first colour component or NIR.",
        _keypoints,
    ),
    "jpeg": TrialSet(
        "JPEG compression", "It hurts opponent SIFT and leaves grey SIFT alone.", _jpeg
    ),
    "chroma": TrialSet(
        "The scale of the chroma bands", "Twice the luminance scale helps.", _chroma
    ),
    "constancy": TrialSet(
        "Grey-world colour constancy", "Scaling R, G and B to one mean helps a little.", _constancy
    ),
}

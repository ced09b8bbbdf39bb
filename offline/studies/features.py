"""One way of describing pictures, and every example described that way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from nirscene.offline.images import decode_image, read_for
from nirscene.offline.studies.baselines import gist, hmax
from nirscene.offline.studies.cache import Arrays
from nirscene.offline.studies.lab import Lab
from nirscene.offline.training.colour import fit_colour
from nirscene.offline.work import in_parallel
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.colour import ColourTransform
from nirscene.pipeline.describer import Describer, view_for
from nirscene.pipeline.light import measure_light
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.view import View

Descriptor = Literal["SIFT", "GIST", "HMAX"]
_CHUNK = 20  # pictures in one file of the cache
_SIFT_UNIT = 400  # a unit-length histogram is cached in bytes, at this scale


@dataclass(frozen=True)
class Method:
    """One way of describing a picture."""

    descriptor: Descriptor
    settings: Settings
    jpeg_quality: int | None = None  # the visible picture is compressed again first


def method_key(lab: Lab, method: Method) -> object:
    """The cache key of a method: all that its features depend on, other than the picture."""
    settings = method.settings
    own = {"SIFT": settings.keypoints, "GIST": None, "HMAX": lab.effort.prototypes}
    shared = settings.colour, settings.seed, method.jpeg_quality, lab.content(lab.set_aside)
    return method.descriptor, own[method.descriptor], shared


def describe_all(lab: Lab, method: Method, step: str) -> list[Floats]:
    """For each example: (N, D) uint8 SIFT descriptors, or one vector of the other kinds."""
    describe, key = build_describer(lab, method), method_key(lab, method)

    def describe_chunk(first: int) -> Arrays:
        chunk = range(len(lab.examples))[first : first + _CHUNK]
        return lab.cache.get(
            (key, lab.content(chunk)), lambda: [describe(_view(lab, i, method)) for i in chunk]
        )

    chunks = in_parallel(describe_chunk, range(0, len(lab.examples), _CHUNK), step, lab.progress)
    return [features for chunk in chunks for features in chunk]


def build_describer(lab: Lab, method: Method) -> Callable[[View], Floats]:
    """Fit the method to the examples that are set aside; returns the function that describes."""
    settings, rng = method.settings, np.random.default_rng(method.settings.seed)
    fitting = lab.fitting_examples(settings)
    weights = fit_colour(fitting, rng)
    if method.descriptor == "SIFT":
        describer = Describer(settings, weights)

        def sift(view: View) -> Floats:
            descriptors = describer.describe(view).features.descriptors
            return np.asarray(np.rint(descriptors * _SIFT_UNIT).clip(0, 255), np.uint8)

        return sift
    transform = ColourTransform(settings.colour, weights)

    def bands(view: View) -> Floats:
        return transform.apply(view, measure_light(view))

    if method.descriptor == "GIST":
        return lambda view: np.concatenate([gist.gist(band) for band in bands(view)])
    pyramids = [list(map(hmax.complex_cells, bands(fitting.view(i)))) for i in range(len(fitting))]
    prototypes = [
        hmax.sample_prototypes(of_band, lab.effort.prototypes, rng)
        for of_band in zip(*pyramids, strict=True)
    ]
    return lambda view: np.concatenate(list(map(hmax.hmax, bands(view), prototypes)))


def _view(lab: Lab, index: int, method: Method) -> View:
    if method.jpeg_quality is None:
        return lab.examples.view(index)
    item = lab.examples.items[index]
    pair = read_for(item.files, method.settings)
    bgr = cv2.cvtColor(pair.rgb, cv2.COLOR_RGB2BGR)
    content = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, method.jpeg_quality])[1]
    return view_for(
        replace(pair, rgb=decode_image(content.tobytes(), "")), item.matrix, method.settings
    )

"""Line up the examples of a fixed camera, as the model will line up each picture in use."""

from dataclasses import replace

import numpy as np

from nirscene.offline.images import read_for
from nirscene.offline.training.examples import Example, Examples
from nirscene.offline.training.reference import learn_reference
from nirscene.offline.work import Progress, in_parallel, no_progress
from nirscene.pipeline.describer import view_for
from nirscene.pipeline.steadying import Reference, Steadier
from nirscene.pipeline.weights import Weights

_MOST_ELSEWHERE = 0.1  # of the examples may plainly show another view


def steady_examples(
    examples: Examples, progress: Progress = no_progress
) -> tuple[Examples, Weights]:
    """The steadied examples, and the `Reference` to store in the model.

    Examples that show several views come back unchanged, with no weights.
    """
    settings = examples.settings
    # Keypoints find their place wherever it lies in the picture.
    reference = (
        learn_reference(examples) if settings.steady and settings.sampler == "dense" else None
    )
    if reference is None:
        return examples, Weights()
    stored = Reference.read(reference.as_weights()) or reference  # rounded, as in the model file
    steadier = Steadier(replace(stored, reports_moved=True), settings.roi)

    def steady(item: Example) -> tuple[Example, bool]:
        pair = read_for(item.files, settings)
        pose = steadier.locate(pair, item.matrix)
        if pose.matrix is not None and item.view is not None:
            item = replace(item, view=view_for(pair, item.matrix, settings, pose))
        return replace(item, pose=pose), pose.moved

    items, moved = zip(*in_parallel(steady, examples.items, "Steadying", progress), strict=True)
    if np.mean(moved) > _MOST_ELSEWHERE:
        return examples, Weights()
    if any(moved):  # a model must not call its own examples moved
        reference = replace(reference, reports_moved=False)
        items = tuple(replace(item, pose=replace(item.pose, moved=False)) for item in items)
    return replace(examples, items=items), reference.as_weights()

"""Line up the examples of a fixed camera, as the model will line up each picture in use."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from nirscene.offline.images import read_for
from nirscene.offline.training.examples import Example, Examples, Frame
from nirscene.offline.training.reference import learn_reference
from nirscene.offline.work import Progress, in_parallel, no_progress
from nirscene.pipeline.steadying import Reference, Steadier
from nirscene.pipeline.weights import Weights

_MOST_ELSEWHERE = 0.1  # of the examples may plainly show another view


def steady_examples(
    examples: Examples, progress: Progress = no_progress
) -> tuple[Examples, Weights]:
    """The steadied examples, and the `Reference` to store in the model.

    Examples that show several views come back unchanged, with no weights.
    """
    settings, frames = examples.settings, _whole_frames(examples)
    # Keypoints find their place wherever it lies in the picture.
    if not (frames and settings.steady and settings.sampler != "keypoints"):
        return examples, Weights()
    reference = learn_reference(frames, settings, aim_of_last=bool(examples.frames))
    if reference is None:
        return examples, Weights()
    stored = Reference.read(reference.as_weights()) or reference  # rounded, as in the model file
    steadier = Steadier(replace(stored, reports_moved=True), settings.watched)
    in_frame = defaultdict(list)
    for index, item in enumerate(examples.items):
        in_frame[item.files].append(index)

    def steady(frame: Frame) -> tuple[dict[int, Example], bool]:
        """The steadied examples in a frame, by index, and whether it shows another view."""
        pair, steadied = read_for(frame.files, settings), {}
        pose = steadier.locate(pair, frame.matrix)
        for index in in_frame.get(frame.files, ()):
            # A model must not call its own examples moved.
            item = replace(examples.items[index], pose=replace(pose, moved=False))
            if pose.matrix is not None and item.view is not None:
                item = replace(item, view=item.view_in(pair, settings))
            steadied[index] = item
        return steadied, pose.moved

    found, moved = zip(*in_parallel(steady, frames, "Steadying", progress), strict=True)
    if np.mean(moved) > _MOST_ELSEWHERE:
        return examples, Weights()
    if any(moved):
        reference = replace(reference, reports_moved=False)
    steadied = {index: item for some in found for index, item in some.items()}
    items = tuple(steadied.get(index, item) for index, item in enumerate(examples.items))
    return replace(examples, items=items), reference.as_weights()


def _whole_frames(examples: Examples) -> list[Frame]:
    """Each picture of the whole view, once. Cut-outs of regions are not among them."""
    if not examples.settings.regions:
        return [Frame(item.files, item.matrix, item.label) for item in examples.items]
    labelled = {item.files: item.matrix for item in examples.items if item.region}
    return [*(Frame(files, labelled[files]) for files in sorted(labelled)), *examples.frames]

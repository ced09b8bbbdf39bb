"""Choose questions among the pictures of a folder, for a dataset on disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import read_for
from nirscene.offline.questions.choice import MOST_VIEWS, choose_questions
from nirscene.offline.questions.fingerprint import Fingerprinter
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.samples import sample_views
from nirscene.offline.work import in_parallel, no_progress
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.settings import Settings


def choose_pictures(
    root: Path, unlabelled: Sequence[Recording], count: int, settings: Settings
) -> list[Path]:
    """The visible images of the `count` pictures in `unlabelled` most worth labelling."""
    dataset = read_dataset(root, use_nir=settings.bands != "rgb")
    if dataset.regions:
        raise InputError(f"{root}: questions about regions are asked by 'nirscene teach'")
    taught = {files.visible.resolve() for files in dataset.files}
    pictures = [
        one for one in unlabelled if not one.is_video and Path(one.path).resolve() not in taught
    ]
    fingerprint = Fingerprinter(settings).of
    examples = list(
        in_parallel(lambda files: fingerprint(read_for(files, settings)), dataset.files)
    )
    found, _ = sample_views(pictures, settings, MOST_VIEWS, fingerprint, no_progress)
    vectors = np.array([vector for _, vector in found] + examples)
    labelled = dict(enumerate(dataset.labels, len(found)))
    return [found[row][0].path for row in choose_questions(vectors, labelled, count)]

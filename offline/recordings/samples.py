"""A fair sample of what recordings show, in memory that does not grow with their number."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from nirscene.offline.pairing import Problem
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.moments import Moment, problem_with, spread_moments
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.settings import Settings

Kept = TypeVar("Kept")


def sample_views(
    recordings: Sequence[Recording],
    settings: Settings,
    most: int,
    keep: Callable[[Pair], Kept],
    progress: Progress,
) -> tuple[list[tuple[Moment, Kept]], list[Problem]]:
    """What `keep` makes of at most `most` pairs, spread over the recordings; and the bad files."""
    count = min(len(recordings), most)
    chosen = [recordings[round(at)] for at in np.linspace(0, len(recordings) - 1, count)]
    share = most // max(1, sum(recording.is_video for recording in chosen))  # of one video

    def read(recording: Recording) -> tuple[list[tuple[Moment, Kept]], list[Problem]]:
        kept, problems, stride = list[tuple[Moment, Kept]](), [], 1
        try:
            for number, entry in enumerate(spread_moments(recording, settings, share)):
                if isinstance(entry, Problem):
                    problems.append(entry)
                elif number % stride == 0:
                    kept.append((entry[0], keep(entry[1])))
                if len(kept) > share:  # a video's length in views is known only at its end
                    kept, stride = kept[::2], 2 * stride
        except InputError as error:
            problems.append(problem_with(recording, error))
        return kept, problems

    results = list(in_parallel(read, chosen, "Reading the unlabelled", progress))
    views = [view for kept, _ in results for view in kept]
    thinned = np.linspace(0, len(views) - 1, min(len(views), most))
    return [views[round(at)] for at in thinned], [one for _, some in results for one in some]

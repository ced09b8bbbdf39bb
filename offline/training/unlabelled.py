"""Read unlabelled recordings as the model will see them, so that training can learn from them."""

from collections.abc import Sequence
from dataclasses import replace

from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.samples import sample_views
from nirscene.offline.training.examples import Examples
from nirscene.offline.work import Progress
from nirscene.pipeline.framing import Framer
from nirscene.pipeline.light import measure_light
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.stopwatch import Stopwatch
from nirscene.pipeline.view import View

MOST_UNLABELLED = 600  # views; more take longer and add little


def with_unlabelled(
    examples: Examples, recordings: Sequence[Recording], framer: Framer, progress: Progress
) -> Examples:
    """The examples, with views of the recordings and a note on them.

    A guess in a light that no example has would only be reinforced, so those views are left out,
    with the blank, the mismatched and those of a camera that has moved.
    """
    regions = examples.settings.regions or [None]
    taught_lights = {item.light.lighting for item in examples.items}

    def usable_views(pair: Pair) -> list[View]:
        located = framer.locate(pair, True, None, Stopwatch())
        if not located.alignment.same_scene or (located.pose and located.pose.moved):
            return []
        views = [framer.cut(located, region, Stopwatch()).view for region in regions]
        lit = zip(views, map(measure_light, views), strict=True)
        return [view for view, light in lit if light.signals and light.lighting in taught_lights]

    most = MOST_UNLABELLED // len(regions)
    found, problems = sample_views(recordings, examples.settings, most, usable_views, progress)
    views = tuple(view for _, some in found for view in some)
    notes = [f"Also learned from {len(views)} unlabelled views, which no figure here counts."]
    problems = [each for each in problems if each.path.exists()]  # or it was labelled meanwhile
    if problems:  # without its folder, because a model gets shared
        first = f"{problems[0].path.name}: {problems[0].cause}"
        notes.append(f"{len(problems)} unlabelled files could not be used, such as {first}.")
    return replace(examples, unlabelled=views, notes=(*examples.notes, *notes))

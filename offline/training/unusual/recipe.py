"""Learn what light does to a view and what a thing does, and where the limit lies between them.

A limit that is taken from the examples alone fires on the next sunny day, and a camera that
teaches itself has only near-duplicates. So the limit is taken from copies in made-up weather.
"""

from dataclasses import replace

import cv2
import numpy as np

from nirscene.offline.export.network import fetch_network
from nirscene.offline.training.colour import fit_colour
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.offline.training.unusual.copies import in_other_weather, with_a_thing
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.errors import InputError, SettingsError
from nirscene.pipeline.heads.network import NetworkRunner
from nirscene.pipeline.manifest import BandName, LightKind
from nirscene.pipeline.reader import reader_for, stored_as
from nirscene.pipeline.states import UNUSUAL
from nirscene.pipeline.unusual.looks import Look, look_of, most_varied, stacked
from nirscene.pipeline.unusual.memory import MAX_LOOKS, Memory, overall

_RELIT_COPIES, _COPIES_WITH_A_THING = 120, 80
_DIMENSIONS = 64
# For each of `Memory.measures`, the limit is this quantile of the relit copies, times this margin.
# Their weather is harsher than most real weather, but it has no puddles and no neighbours.
_QUANTILES, _MARGINS = (0.87, 0.9), (1, 1.4)
_MOST_EXAMPLES = 400  # for each light, evenly spread; the most varied of them are stored
_COVERED_SHARE = 0.3  # of a place, for it to count as showing the thing


def fit_unusual(examples: Examples, progress: Progress) -> TrainedHead:
    """A reader for every kind of light. Only those whose light was met will answer."""
    lights = _lights_of(examples)
    progress("Preparing the network", 0, 1)
    weights = fetch_network(examples.settings.network).as_weights()
    network = NetworkRunner(examples.settings, weights, 1)
    kinds: tuple[LightKind, ...] = (
        ("both", "visible", "nir") if examples.has_nir else ("visible", "grey")
    )
    readers = {light: reader_for(light, examples.has_nir) for light in kinds}
    for light, name in readers.items():
        # A light that was not met borrows the others' examples, until it is taught.
        own = [index for index in lights if lights[index] == light] or list(lights)
        shown = examples.subset(own[:: -(-len(own) // _MOST_EXAMPLES)]).shown_to(name)
        colour = fit_colour(shown, np.random.default_rng(examples.settings.seed))
        weights |= stored_as(name, colour | _fit_memory(shown, network, progress).as_weights())
    bands: tuple[BandName, ...] = ("visible", "nir") if examples.has_nir else ("visible",)
    met = {light: name for light, name in readers.items() if light in lights.values()}
    return TrainedHead(weights, None, met, bands, classes=(*examples.classes, UNUSUAL))


def _lights_of(examples: Examples) -> dict[int, LightKind]:
    """The light of each example that shows anything, by its index."""
    if len(examples.classes) > 1:
        raise InputError(
            f"the unusual preset takes one class, the usual view, not {len(examples.classes)}: "
            f"leave only one of {', '.join(examples.classes[:5])}"
        )
    if examples.classes[0].casefold() == UNUSUAL:
        raise InputError(f"the class holds the usual view, so it cannot be called {UNUSUAL!r}")
    items = enumerate(examples.items)
    lights = {index: item.light.lighting for index, item in items if not item.light.blind}
    if not lights:
        raise InputError("every example is black, white or noise; add some that show the view")
    return lights


def _fit_memory(examples: Examples, network: NetworkRunner, progress: Progress) -> Memory:
    def look_at(index: int) -> Look:
        return look_of(view := examples.view(index), network.feature_maps(view))

    every = list(in_parallel(look_at, range(len(examples)), "Learning the view", progress))
    if min(every[0].fine.shape[:2]) < 2:
        raise SettingsError("the unusual preset needs a network that gives maps, not one vector")
    kept = most_varied(every, MAX_LOOKS)
    usual = [every[index] for index in kept]

    def copy(number: int) -> tuple[Look, Floats]:
        """A copy's look, and (places, C') how those of its places moved that show the change."""
        rng, source = np.random.default_rng([examples.settings.seed, number]), number % len(kept)
        view, shape = examples.view(kept[source]), None
        if number >= _RELIT_COPIES:
            view, shape = with_a_thing(view, rng)
        view = in_other_weather(view, rng, sunny=number < _RELIT_COPIES * 2 // 3)
        look = look_of(view, network.feature_maps(view))
        steps = look.coarse - usual[source].coarse
        if shape is not None:
            covered = cv2.resize(shape, steps.shape[1::-1], interpolation=cv2.INTER_AREA)
            steps = steps[covered >= min(_COVERED_SHARE, covered.max())]
        return look, steps.reshape(-1, steps.shape[-1])

    numbers = range(_RELIT_COPIES + _COPIES_WITH_A_THING)
    looks, steps = zip(*in_parallel(copy, numbers, "Learning the light", progress), strict=True)
    projection = _telling_directions(
        np.vstack(steps[:_RELIT_COPIES]), np.vstack(steps[_RELIT_COPIES:])
    )

    def projected(look: Look) -> Look:
        return replace(look, coarse=np.tensordot(look.coarse, projection, 1))

    memory = Memory(stacked(list(map(projected, usual))), projection, limits=np.ones(2))
    measures = [
        list(map(overall, memory.measures(projected(one)))) for one in looks[:_RELIT_COPIES]
    ]
    limits = np.quantile(measures, _QUANTILES, axis=0).diagonal() * _MARGINS
    return replace(memory, limits=limits.astype(np.float32))


def _telling_directions(by_light: Floats, by_things: Floats) -> Floats:
    """(C', D) the directions in which things move a place most, beside how far light moves it.

    They solve T w = λ (L + μ I) w, where T and L are the second moments of the two kinds of step,
    and μ is the mean of L's diagonal.
    """
    light = by_light.T @ by_light / len(by_light)
    light += light.diagonal().mean() * np.eye(len(light), dtype=np.float32)
    whitening = np.linalg.inv(np.linalg.cholesky(light)).T
    whitened = by_things @ whitening
    directions = np.linalg.eigh(whitened.T @ whitened)[1][:, -_DIMENSIONS:]
    return np.asarray(whitening @ directions, np.float16).astype(np.float32)  # as it is stored

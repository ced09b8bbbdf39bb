"""Train the `scene` and `fused` presets: one reader for each kind of light."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from nirscene.offline.export.network import fetch_network
from nirscene.offline.training.colour import fit_colour
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.folds import assign_folds
from nirscene.offline.training.scene.attention import fit_attention
from nirscene.offline.training.scene.encoding import encode_examples, fit_encoder
from nirscene.offline.training.scene.familiarity import fit_familiarity
from nirscene.offline.training.scene.linear import fit_linear
from nirscene.offline.training.scene.lookalikes import Duels
from nirscene.offline.training.scene.plans import IN_WORDS, ReaderPlan, plan_readers
from nirscene.offline.training.scene.region import suggest_region
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.offline.work import Progress
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.heads.blocks import Block, Blocks, msift_blocks, network_block
from nirscene.pipeline.heads.familiarity import Criterion
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.network import NetworkEncoder
from nirscene.pipeline.heads.scene import NEVER, DecisionRule
from nirscene.pipeline.manifest import BandName, ReaderName
from nirscene.pipeline.reader import stored_as
from nirscene.pipeline.settings import Region
from nirscene.pipeline.stages import Decision
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

_MIN_ODDS = 2.5  # of the answer against the runner-up: 71% where there are two classes
_PLACES_TELL = 0.15  # with less information than this, the tiles' share would be about 1%
_LEAST_CASCADE_CONFIDENCE = 0.97  # of MSIFT alone: below it the network is never skipped
# One band is enough to watch if, for every class, it gives this share of the confidence of both.
_NEARLY_AS_TELLING = 0.75


@dataclass(frozen=True)
class _TrainedReader:
    """One trained reader."""

    weights: Weights
    held_out: dict[int, Decision]  # by the example's index among all examples
    information: Floats  # (TILES, TILES)
    all_alike: tuple[str, ...]  # as in `Folds`
    duels: Duels
    lookalikes: tuple[str, ...]  # the classes that it never names


def fit_scene(examples: Examples, progress: Progress) -> TrainedHead:
    """Plan the readers and train each. An example is reported by the reader for its light."""
    _check_enough(examples)
    weights, network = Weights(), None
    if examples.settings.head == "fused":
        progress("Preparing the network", 0, 1)
        fetched = fetch_network(examples.settings.network)
        weights = fetched.as_weights()
        network = NetworkEncoder(fetched, examples.settings.network.side_px)
    model_plan = plan_readers(examples)
    main_plan, *other_plans = model_plan.plans
    main = _fit_reader(examples, main_plan, network, None, progress)
    trained = {main_plan.reader: main} | {
        plan.reader: _fit_reader(examples, plan, network, main, _naming(plan.reader, progress))
        for plan in other_plans
    }
    for name, reader in trained.items():
        weights |= stored_as(name, reader.weights)
    held_out = {}
    for index, item in enumerate(examples.items):
        answering = model_plan.readers.get(item.light.lighting)
        if index in (decisions := (trained[answering] if answering else main).held_out):
            held_out[index] = decisions[index]
    notes = model_plan.notes + tuple(
        f"These classes look alike {IN_WORDS[light]}, and are unknown there: {names}."
        for light, name in model_plan.readers.items()
        if (names := ", ".join(trained[name].lookalikes))
    )
    if main.all_alike:
        notes += (
            f"The examples of {', '.join(main.all_alike)} are near-duplicates, so the estimate "
            "is optimistic. Add some from other times of day.",
        )
    region = suggest_region(main.information, examples.settings.roi or Region())
    return TrainedHead(
        weights, held_out, model_plan.readers, _telling_bands(examples, trained), region, notes
    )


def _fit_reader(
    everything: Examples,
    plan: ReaderPlan,
    network: NetworkEncoder | None,
    main: _TrainedReader | None,
    progress: Progress,
) -> _TrainedReader:
    """Learn in turn: colour, attention, vocabularies, limits of familiarity and classifiers.

    `main` is the model's main reader, unless that is the one to train.
    """
    examples = everything.subset(plan.examples).shown_to(plan.reader)
    settings, labels, folds = examples.settings, examples.labels, assign_folds(examples)
    weights = fit_colour(examples, np.random.default_rng(settings.seed))
    attention = fit_attention(examples, folds.of_example, Describer(settings, weights), progress)
    weights |= attention.tree.as_weights()
    describer = Describer(settings, weights)
    weights |= fit_encoder(examples, describer, plan.spare, progress).as_weights()
    encoder = FisherEncoder(weights)
    tiles = plan.wary or bool(attention.information.max() >= _PLACES_TELL)

    def encode(view: View) -> Blocks:
        blocks = msift_blocks(encoder, describer.describe(view).features, tiles=tiles)
        if network:
            blocks[Block.NETWORK] = network_block(network.feature_maps(view))
        return blocks

    rows = encode_examples(examples, folds.of_example, encode, progress)
    criteria = [Criterion.MATERIALS]
    if tiles:
        criteria.append(Criterion.LAYOUT)
    if plan.wary:
        criteria.append(Criterion.DETAILS)
    familiarity, familiar = fit_familiarity(rows, criteria)
    msift = fit_linear(rows, set(Block) - {Block.NETWORK}, attention, progress)
    probabilities, fusion, cascade_confidence = msift.held_out, None, NEVER
    if network:
        together = fit_linear(rows, set(Block), attention, progress)
        if settings.network.cascade:
            cascade_confidence = _cascade_confidence(msift.held_out, together.held_out, labels)
        skipped = msift.held_out.max(axis=1, keepdims=True) >= cascade_confidence
        probabilities = np.where(skipped, msift.held_out, together.held_out)
        fusion = together.classifier
    duels = Duels.of(probabilities, labels)
    has_lookalike = duels.lookalikes(main.duels if main else duels)
    rule = DecisionRule(
        familiarity, _MIN_ODDS, has_lookalike, msift.classifier, fusion, cascade_confidence
    )
    held_out = {
        int(index): Decision(own, rule.doubt(own, known))
        for index, own, known in zip(plan.examples, probabilities, familiar, strict=True)
    }
    return _TrainedReader(
        weights | rule.as_weights(),
        held_out,
        attention.information,
        folds.all_alike,
        duels,
        tuple(compress(examples.classes, has_lookalike)),
    )


def _naming(reader: ReaderName, progress: Progress) -> Progress:
    """Every reader takes the same steps, so those of the later ones say what they are for."""
    purpose = "for night" if reader == "mono" else "for light without NIR"
    return lambda step, done, total: progress(f"{step}, {purpose}", done, total)


def _cascade_confidence(msift: Floats, fusion: Floats, labels: Indices) -> float:
    """The confidence of MSIFT alone from which the network can be skipped.

    It lies above that of every held-out mistake which the network corrected.
    """
    rescued = (msift.argmax(axis=1) != labels) & (fusion.argmax(axis=1) == labels)
    return float(msift.max(axis=1)[rescued].max(initial=_LEAST_CASCADE_CONFIDENCE)) + 1e-6


def _telling_bands(
    examples: Examples, trained: dict[ReaderName, _TrainedReader]
) -> tuple[BandName, ...]:
    """One band, if it alone tells every class apart nearly as well as both do; or else both."""
    if not examples.has_nir:
        return ("visible",)
    labels = examples.labels

    def confidence_by_class(reader: _TrainedReader) -> Floats:
        own = labels[list(reader.held_out)]
        right = [d.probabilities[k] for d, k in zip(reader.held_out.values(), own, strict=True)]
        return np.asarray(np.bincount(own, right) / np.bincount(own))

    needed = _NEARLY_AS_TELLING * confidence_by_class(next(iter(trained.values())))
    single: dict[BandName, ReaderName] = {"visible": "visible", "nir": "mono"}
    for band, name in single.items():
        if name in trained and (confidence_by_class(trained[name]) >= needed).all():
            return (band,)
    return tuple(single)


def _check_enough(examples: Examples) -> None:
    if len(examples.classes) < 2:
        raise InputError(f"'{examples.classes[0]}' is the only class; add another to tell it from")
    sizes = np.bincount(examples.labels, minlength=len(examples.classes))
    if few := [repr(name) for name, size in zip(examples.classes, sizes, strict=True) if size < 2]:
        raise InputError(f"too few examples of {', '.join(few)}: add some, 3 or more is best")

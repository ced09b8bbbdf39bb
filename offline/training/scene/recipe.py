"""Train the `scene` and `fused` presets: one reader for each kind of light."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from nirscene.offline.export.network import fetch_network
from nirscene.offline.training.colour import fit_colour
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.folds import assign_folds
from nirscene.offline.training.scene.attention import fit_attention
from nirscene.offline.training.scene.encoding import encode_examples, fit_encoder, stack_blocks
from nirscene.offline.training.scene.familiarity import fit_familiarity
from nirscene.offline.training.scene.linear import fit_linear
from nirscene.offline.training.scene.lookalikes import PairwiseTally
from nirscene.offline.training.scene.places import fit_places
from nirscene.offline.training.scene.plans import IN_WORDS, ReaderPlan, plan_readers
from nirscene.offline.training.scene.region import suggest_region
from nirscene.offline.training.scene.visibility import fit_visibility
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.heads.blocks import Blocks
from nirscene.pipeline.heads.encoders import build_encoders, encode
from nirscene.pipeline.heads.scene import DecisionRule, is_hidden
from nirscene.pipeline.manifest import BandName, ReaderName
from nirscene.pipeline.reader import shown_to, stored_as
from nirscene.pipeline.settings import Region
from nirscene.pipeline.stages import Decision
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

# One band is enough to watch if, for every class, it gives this share of the confidence of both.
_NEARLY_AS_TELLING = 0.75


@dataclass(frozen=True)
class _TrainedReader:
    """One trained reader."""

    weights: Weights
    held_out: dict[int, Decision]  # by the example's index among all examples
    information: Floats  # (TILES, TILES)
    all_alike: tuple[str, ...]  # as in `Folds`
    tally: PairwiseTally
    lookalikes: tuple[str, ...]  # the classes that it never names


def fit_scene(examples: Examples, progress: Progress) -> TrainedHead:
    """Plan the readers and train each. An example is reported by the reader for its light."""
    _check_enough(examples)
    shared = Weights()
    if "network" in examples.settings.encoder_names:
        progress("Preparing the network", 0, 1)
        shared = fetch_network(examples.settings.network).as_weights()
    model_plan = plan_readers(examples)
    main_plan, *other_plans = model_plan.plans
    main = _fit_reader(examples, main_plan, shared, None, progress)
    trained = {main_plan.reader: main} | {
        plan.reader: _fit_reader(examples, plan, shared, main, _naming(plan.reader, progress))
        for plan in other_plans
    }
    weights = shared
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
    without_nir = {
        index: decision
        for index, decision in (trained["visible"].held_out if "visible" in trained else {}).items()
        if examples.items[index].light.lighting == "both"
    }
    telling_bands = _telling_bands(examples, trained)
    return TrainedHead(
        weights, held_out, model_plan.readers, telling_bands, region, without_nir, notes
    )


def _fit_reader(
    everything: Examples,
    plan: ReaderPlan,
    shared: Weights,
    main: _TrainedReader | None,
    progress: Progress,
) -> _TrainedReader:
    """Learn in turn: colour, attention, vocabularies, the classifier, and the reasons to doubt it.

    `shared` is what all readers use. `main` is the main reader, unless that is the one to train.
    """
    examples = everything.subset(plan.examples).shown_to(plan.reader)
    settings, folds = examples.settings, assign_folds(examples)
    weights = fit_colour(examples, np.random.default_rng(settings.seed))
    tree, attention = fit_attention(
        examples, folds.of_example, Describer(settings, weights), progress
    )
    weights |= tree.as_weights() | attention.as_weights()
    describer = Describer(settings, weights)
    weights |= fit_encoder(examples, describer, progress).as_weights()
    encoders = build_encoders(settings.encoder_names, settings, weights | shared)

    def encode_view(view: View) -> Blocks:
        return encode(encoders, describer.describe(view).features)

    rows = encode_examples(examples, folds.of_example, encode_view, progress)
    visibility, hidden = fit_visibility(examples, rows, attention, encode_view, progress)
    familiarity, familiar = fit_familiarity(rows, plan.strict)
    views = [shown_to(plan.reader, everything.unlabelled[index]) for index in plan.unlabelled]
    nameable = [  # a view that would get no name teaches none
        blocks
        for blocks in in_parallel(encode_view, views, "Encoding the unlabelled", progress)
        if familiarity.admits(blocks) and not is_hidden(visibility, blocks)
    ]
    progress("Cross-validating", 0, 1)
    linear = fit_linear(rows, attention, stack_blocks(nameable, len(nameable)))
    tally = PairwiseTally.of(linear.held_out, examples.labels)
    has_lookalike = tally.lookalikes(main.tally if main else tally)
    rule = DecisionRule(
        linear.classifier, settings.min_odds, has_lookalike, familiarity, visibility,
        fit_places(rows),
    )  # fmt: skip
    held_out = {}
    for number, (index, row) in enumerate(zip(plan.examples.tolist(), rows.original, strict=True)):
        blocks = {block: values[row] for block, values in rows.blocks.items()}
        probabilities = linear.held_out[number]
        doubt = rule.doubt(blocks, probabilities, hidden[number], familiar[number])
        held_out[index] = Decision(probabilities, doubt)
    return _TrainedReader(
        weights | rule.as_weights(),
        held_out,
        attention.information,
        folds.all_alike,
        tally,
        tuple(compress(examples.classes, has_lookalike)),
    )


def _naming(reader: ReaderName, progress: Progress) -> Progress:
    """Every reader takes the same steps, so those of the later ones say what they are for."""
    purpose = "for night" if reader == "mono" else "for light without NIR"
    return lambda step, done, total: progress(f"{step}, {purpose}", done, total)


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

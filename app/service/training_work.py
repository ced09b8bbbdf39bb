"""What the training process does with an order. Only that process imports the training code."""

from collections.abc import Iterator

from nirscene.offline.images import read_for
from nirscene.offline.training.examples import Examples, load_examples
from nirscene.offline.training.summary import flaw_of
from nirscene.offline.training.trainer import fit_model
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.service.training_job import Delivery, Order
from nirscene.store.lesson import Taught


def carry_out(order: Order, progress: Progress) -> Delivery:
    examples = load_examples(order.dataset, order.settings, progress=progress)
    model = fit_model(examples, progress, order.unlabelled)
    return Delivery(
        model.to_bytes(), tuple(_taught(examples, model)), _ask_live_model(order, progress)
    )


def _taught(examples: Examples, model: Model) -> Iterator[Taught]:
    listed = model.summary.held_out
    held_out = {one.index: one for one in listed}
    # The summary of a large set lists its mistakes first, and leaves out some right answers.
    rest_are_right = bool(listed) and listed[-1].best == listed[-1].actual
    for index, item in enumerate(examples.items):
        label, flaw = examples.classes[item.label], flaw_of(item, model.manifest)
        if one := held_out.get(index):
            yield Taught(label=label, best=one.best, confidence=one.confidence, flaw=flaw)
        else:
            yield Taught(label=label, best=label if rest_are_right else None, flaw=flaw)


def _ask_live_model(order: Order, progress: Progress) -> dict[int, str]:
    if order.live_model is None:
        return {}
    live, whole_frames = Model.from_bytes(order.live_model), not order.dataset.regions
    if not whole_frames:
        live = live.with_regions({})

    def answer(index: int) -> str | None:
        try:
            pair = read_for(order.dataset.files[index], live.settings)
            return live.classify_pair(pair, register=whole_frames).best
        except InputError:  # it needs NIR, say, and the example has none
            return None

    answers = in_parallel(answer, order.new_to_live, "Comparing", progress)
    return {index: best for index, best in zip(order.new_to_live, answers, strict=True) if best}

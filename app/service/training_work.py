"""What the training process does with an order. Only that process imports the training code."""

from nirscene.offline.images import read_for
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.summary import flaw_of
from nirscene.offline.training.trainer import fit_model
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.service.training_job import Delivery, Order
from nirscene.store.lesson import Taught


def carry_out(order: Order, progress: Progress) -> Delivery:
    examples = load_examples(order.dataset, order.settings, progress=progress)
    model = fit_model(examples, progress)
    taught = tuple(
        Taught(label=examples.classes[item.label], flaw=flaw_of(item, model.manifest))
        for item in examples.items
    )
    return Delivery(model.to_bytes(), taught, _ask_live_model(order, progress))


def _ask_live_model(order: Order, progress: Progress) -> dict[int, str]:
    if order.live_model is None:
        return {}
    live = Model.from_bytes(order.live_model)

    def answer(index: int) -> str | None:
        try:
            return live.classify_pair(read_for(order.dataset.files[index], live.settings)).best
        except InputError:  # it needs NIR, say, and the example has none
            return None

    answers = in_parallel(answer, order.new_to_live, "Comparing", progress)
    return {index: best for index, best in zip(order.new_to_live, answers, strict=True) if best}

"""Give an `unusual` model other views to remember. No model is changed: each call makes another."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nirscene.pipeline.errors import InputError, ModelError
from nirscene.pipeline.heads.unusual import UnusualHead
from nirscene.pipeline.light import measure_light
from nirscene.pipeline.manifest import LightKind, ReaderName
from nirscene.pipeline.reader import reader_for, shown_to, stored_as, weights_of
from nirscene.pipeline.settings import UnusualSettings
from nirscene.pipeline.unusual.looks import Look
from nirscene.pipeline.view import View

if TYPE_CHECKING:
    from nirscene.pipeline.model import Model


@dataclass(frozen=True)
class Sight:
    """A view as one model's reader for its light sees it."""

    light: LightKind
    look: Look


class Teacher:
    """Describes views for one model, and makes copies of that model which remember them.

    Training leaves a reader for every light that it can, also for lights that it never met. Such
    a reader answers only once a view in its light has been taught.
    """

    def __init__(self, model: "Model") -> None:
        if model.settings.head != "unusual":
            raise ModelError("only a model of the 'unusual' preset can be told what is usual")
        self.model = model
        self._heads: dict[ReaderName, UnusualHead] = {}

    def head_for(self, light: LightKind) -> UnusualHead:
        model, name = self.model, reader_for(light, self.model.needs_nir)
        if name not in self._heads:
            own = weights_of(name, model.settings, model.weights)
            self._heads[name] = UnusualHead(model.manifest, own, model.threads)
        return self._heads[name]

    def sight_of(self, view: View) -> Sight:
        """An `InputError` says that the view shows nothing."""
        light = measure_light(view)
        if light.blind:
            raise InputError("the picture is black, white or noise, so it shows nothing usual")
        shown = shown_to(reader_for(light.lighting, self.model.needs_nir), view)
        return Sight(light.lighting, self.head_for(light.lighting).look(shown))

    def taught(
        self,
        sights: Sequence[Sight],
        *,
        afresh: bool = False,
        options: UnusualSettings | None = None,
    ) -> "Model":
        """The model with these usual views, oldest first; `afresh`, in place of its own."""
        model, by_light = self.model, defaultdict(list)
        for sight in sights:
            by_light[sight.light].append(sight.look)
        weights, readers = model.weights, {} if afresh and sights else dict(model.manifest.readers)
        for light, looks in by_light.items():
            memory, name = self.head_for(light).memory, reader_for(light, model.needs_nir)
            memory = memory.with_looks(looks) if light in readers else memory.holding(looks)
            weights |= stored_as(name, memory.as_weights())
            readers[light] = name
        settings = model.settings.model_copy(update={"unusual": options or model.settings.unusual})
        manifest = model.manifest.model_copy(
            update={"readers": readers, "lightings": tuple(sorted(readers)), "settings": settings}
        )
        return type(model)(manifest, weights, model.threads)

"""A recogniser's live model and the one before it.

Files are numbered and the highest is live, so installing and going back are each one rename. A
model's lesson is named after the model's content, so it needs no renaming.
"""

from contextlib import suppress
from pathlib import Path

from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.model import Model
from nirscene.store.collection import Collection
from nirscene.store.errors import MissingError
from nirscene.store.lesson import Comparison, Lesson
from nirscene.store.names import check_state_name
from nirscene.store.stored import digest

MODELS = "models"  # the shelf's folder, in the recogniser's
_LESSON = ".lesson.json"


def model_paths(folder: Path) -> list[Path]:
    """The model files on a shelf, with the live one last."""
    return sorted(folder.glob(f"{'[0-9]' * 6}.nirscene"))


def checked_model(content: bytes, name: str) -> Model:
    """The model in `content`, if it can be a recogniser's. `name` is for the error message."""
    model = Model.from_bytes(content, name)
    for label in model.classes:
        check_state_name(label)
    return model


class Shelf:
    """Opens the newest model in the folder that is not damaged, and calls it live."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.model: Model | None = None
        self.lesson: Lesson | None = None  # None for a model that was trained elsewhere
        self.comparison: Comparison | None = None  # of the live model with the previous one
        self.saved_s = 0.0
        self.problem = ""
        self._paths = model_paths(folder)
        self._last_number = int(self._paths[-1].stem) if self._paths else 0
        while self._paths and self.model is None:
            try:
                self._go_live(Model.load(self._paths[-1]))
            except ModelError as error:  # the file stays: a later release may open it
                self.problem = f"A model was passed over. {error}"
                self._paths.pop()

    @property
    def has_previous(self) -> bool:
        return len(self._paths) > 1

    def content(self) -> bytes:
        """The live model's file."""
        if not self._paths:
            raise MissingError("There is no model yet")
        return self._paths[-1].read_bytes()

    def classes_now(self, collection: Collection) -> dict[str, str | None]:
        """The present name of each of the live model's classes; None if it has no such class."""
        names = self.model.classes if self.model else ()
        ids = self.lesson.class_ids if self.lesson else {}
        return {name: collection.class_now(name, ids.get(name)) for name in names}

    def confirm(self, fingerprint: str, class_id: str | None) -> None:
        """Note for both models that a person vouches for an example's class, or no longer does."""
        for content in map(Path.read_bytes, self._paths[-2:]):
            if lesson := self._read_lesson(content):
                others = {key: id_ for key, id_ in lesson.confirmed.items() if key != fingerprint}
                confirmed = others | {fingerprint: class_id} if class_id else others
                self._write_lesson(content, lesson.model_copy(update={"confirmed": confirmed}))
        self.lesson = self._read_lesson(self.content())

    def install(self, content: bytes, name: str, lesson: Lesson | None = None) -> Model:
        """Check a model file and make it the live one. Models before the previous one go."""
        return self.install_opened(checked_model(content, name), content, lesson)

    def install_opened(self, model: Model, content: bytes, lesson: Lesson | None = None) -> Model:
        """The same for a `model` that `checked_model` has already made of `content`."""
        self._folder.mkdir(exist_ok=True)
        if lesson:
            self._write_lesson(content, lesson)
        write_atomically(path := self._next_path(), content)
        dropped, self._paths = self._paths[:-1], [*self._paths[-1:], path]
        self._go_live(model)
        self.problem = ""
        wanted = {self._lesson_path(path.read_bytes()) for path in self._paths}
        for path in {*dropped, *self._folder.glob(f"*{_LESSON}")} - wanted:
            path.unlink()
        return model

    def go_back(self) -> None:
        """The two models change places, so a second call undoes the first."""
        if not self.has_previous:
            raise MissingError("There is no earlier model")
        *older, previous, live = self._paths
        model = Model.load(previous)
        self._paths = [*older, live, previous.rename(self._next_path())]
        self._go_live(model)

    def moved_to(self, folder: Path) -> None:
        """Follow the shelf's folder, which has been moved."""
        self._folder, self._paths = folder, [folder / path.name for path in self._paths]

    def _next_path(self) -> Path:
        self._last_number += 1
        return self._folder / f"{self._last_number:06}.nirscene"

    def _lesson_path(self, model_content: bytes) -> Path:
        return self._folder / f"{digest(model_content)}{_LESSON}"

    def _read_lesson(self, model_content: bytes) -> Lesson | None:
        with suppress(OSError, ValueError):  # the model works without it
            return Lesson.model_validate_json(self._lesson_path(model_content).read_bytes())
        return None

    def _write_lesson(self, model_content: bytes, lesson: Lesson) -> None:
        write_atomically(self._lesson_path(model_content), lesson.model_dump_json().encode())

    def _compared(self, model: Path, other: Path) -> Comparison | None:
        """The comparison that the training of `model` made, if that was with `other`."""
        with suppress(OSError):
            if lesson := self._read_lesson(model.read_bytes()):
                if lesson.compared_with:
                    is_about_other = lesson.compared_with == digest(other.read_bytes())
                else:  # release 0.2 did not note it; it is the model that was saved before
                    is_about_other = model.stat().st_mtime > other.stat().st_mtime
                return lesson.comparison if is_about_other else None
        return None

    def _go_live(self, model: Model) -> None:
        live, comparison = self._paths[-1], None
        if self.has_previous:
            comparison = self._compared(live, self._paths[-2])
            if not comparison and (reverse := self._compared(self._paths[-2], live)):
                comparison = reverse.from_the_other_side()
        self.model, self.lesson = model, self._read_lesson(self.content())
        self.comparison, self.saved_s = comparison, live.stat().st_mtime

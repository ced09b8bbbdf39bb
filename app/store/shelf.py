"""A recogniser's live model and the one before it.

Files are numbered and the highest is live, so installing and going back are each one rename.
"""

from pathlib import Path

from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.model import Model
from nirscene.store.errors import MissingError
from nirscene.store.names import check_state_name


class Shelf:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self.model: Model | None = None
        self.saved_s = 0.0
        self.problem = ""
        self._paths = sorted(folder.glob(f"{'[0-9]' * 6}.nirscene"))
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
        if not self._paths:
            raise MissingError("There is no model yet")
        return self._paths[-1].read_bytes()

    def install(self, content: bytes, name: str) -> None:
        model = Model.from_bytes(content, name)
        for label in model.classes:
            check_state_name(label)
        write_atomically(path := self._next_path(), content)
        dropped, self._paths = self._paths[:-1], [*self._paths[-1:], path]
        self._go_live(model)
        self.problem = ""
        for path in dropped:
            path.unlink()

    def go_back(self) -> None:
        """The two models change places, so a second call undoes the first."""
        if not self.has_previous:
            raise MissingError("There is no earlier model")
        *older, previous, live = self._paths
        model = Model.load(previous)
        self._paths = [*older, live, previous.rename(self._next_path())]
        self._go_live(model)

    def _next_path(self) -> Path:
        self._last_number += 1
        return self._folder / f"{self._last_number:06}.nirscene"

    def _go_live(self, model: Model) -> None:
        self.model, self.saved_s = model, self._paths[-1].stat().st_mtime

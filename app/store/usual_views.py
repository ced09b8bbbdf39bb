"""The live model of a recogniser that reports what is unusual: it remembers just its examples.

So whatever it has learned is a picture that can be looked at, deleted, restored and backed up.
Training gives only the measures and limits, and need not be repeated when the examples change.
"""

from collections.abc import Sequence
from contextlib import suppress
from threading import RLock

from nirscene.offline.images import read_for
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import UnusualSettings
from nirscene.pipeline.unusual.looks import most_varied
from nirscene.pipeline.unusual.teaching import Sight, Teacher
from nirscene.store.stored import StoredPair

USUAL = "usual"  # the class of a recogniser that was made on the page
MAX_LEARNED = 48  # views that it keeps of its own accord


class UsualViews:
    """Describes each example once, and makes a new model only after a change. For any thread."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._trained: Model | None = None
        self._sights: dict[str, Sight | None] = {}  # by fingerprint; None if it shows nothing
        self._made: tuple[object, Model] | None = None  # what the latest was made from, and it

    def model(
        self,
        trained: Model,
        options: UnusualSettings,
        examples: Sequence[StoredPair],
        *,
        afresh: bool,
    ) -> Model:
        """`trained` with these options and examples; `afresh`, without its own views."""
        with self._lock:
            recipe = trained, options, [pair.fingerprint for pair in examples]
            if not self._made or self._made[0] != recipe:
                teacher = Teacher(trained)
                known = self._sights if trained is self._trained else {}
                pairs = {pair.fingerprint: pair for pair in examples}
                self._sights = {
                    key: known[key] if key in known else _sight(teacher, pair)
                    for key, pair in pairs.items()
                }
                self._trained = trained
                sights = [sight for sight in self._sights.values() if sight]
                self._made = recipe, teacher.taught(sights, afresh=afresh, options=options)
            return self._made[1]

    def surplus(self, examples: Sequence[StoredPair]) -> list[StoredPair]:
        """Of the examples that it learned by itself, those past the limit that add the least."""
        with self._lock:
            sights = {
                p: s for p in examples if p.learned and (s := self._sights.get(p.fingerprint))
            }
            kept = most_varied([sight.look for sight in sights.values()], MAX_LEARNED)
            return [pair for index, pair in enumerate(sights) if index not in kept]


def _sight(teacher: Teacher, pair: StoredPair) -> Sight | None:
    with suppress(InputError):  # blank, damaged, or without the NIR half that the model needs
        model = teacher.model
        return teacher.sight_of(model.view_of(read_for(pair.files, model.settings)))
    return None

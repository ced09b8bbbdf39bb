"""Find the example that a model sees as most like a given pair."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from nirscene.offline.images import memory_limit, read_for
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.service.cut_outs import for_examples
from nirscene.store.errors import MissingError
from nirscene.store.stored import StoredPair

_Key = tuple[str, bool]  # an example's fingerprint, and whether its NIR half was described


class SimilarExamples:
    """Describes each example once for a model, when first asked. Safe from any thread."""

    def __init__(self) -> None:
        self._lock = Lock()  # also keeps searches from taking every core from recognition
        self._vectors: WeakKeyDictionary[Model, dict[_Key, Floats]] = WeakKeyDictionary()

    def nearest(
        self, model: Model, files: PairFiles, examples: Mapping[str, Sequence[StoredPair]]
    ) -> tuple[str, StoredPair]:
        """The example most like `files`, with its class. `examples` are listed by class."""
        with self._lock:
            wanted = _vector(model, files).astype(np.float32)
            known, vectors = self._vectors.get(model, {}), {}
            found, least = None, np.inf
            for label, example in ((c, pair) for c, pairs in examples.items() for pair in pairs):
                alike = example.files if files.nir else PairFiles(example.files.visible)
                with suppress(InputError):  # damaged, just moved, or without the NIR it needs
                    key = example.fingerprint, bool(alike.nir)
                    vectors[key] = known[key] if key in known else _vector(model, alike)
                    if (distance := float(np.linalg.norm(vectors[key] - wanted))) < least:
                        found, least = (label, example), distance
            self._vectors[model] = vectors
        if found is None:
            raise MissingError("There is no example to compare it with")
        return found


def _vector(model: Model, files: PairFiles) -> Floats:
    """The model's description of a pair; in half precision, since one is kept for each example."""
    with memory_limit():  # an example that was copied in or restored may be of any size
        pair = read_for(files, (judge := for_examples(model)).settings)
    return judge.describe_pair(pair, register=judge is model).vector.astype(np.float16)

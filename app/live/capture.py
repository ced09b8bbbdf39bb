"""Save captured pairs in the dataset layout."""

import json
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nirscene.offline.dataset import check_class_name
from nirscene.offline.images import encode_image
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError

_ENDINGS = (".json", "_nir.png", "_rgb.png")  # in the order in which they appear
_STAGED = ".staged-"  # a hidden name, which `train` passes over


def save_pair(pair: Any, dataset: Path, label: str) -> PairFiles:
    """Add `<id>_rgb.png`, `<id>_nir.png` and `<id>.json` to `dataset/label`: all or none.

    Ids sort by time. Their random end keeps them apart when a Pi's clock jumps back.
    """
    if pair.too_dark:
        raise InputError("It is too dark in both bands to see anything; nothing was saved")
    folder = dataset / check_class_name(label)
    now = datetime.now(UTC)
    identity = f"{now:%Y%m%d-%H%M%S-%f}-{secrets.token_hex(4)}"
    metadata = {"time": now.isoformat(), "dark_bands": pair.dark_bands} | pair.metadata
    contents = json.dumps(metadata).encode(), encode_image(pair.nir), encode_image(pair.rgb)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for ending, content in zip(_ENDINGS, contents, strict=True):
            write_atomically(folder / f"{_STAGED}{identity}{ending}", content)
    finally:
        _finish(folder, identity)
    return PairFiles(folder / f"{identity}_rgb.png", folder / f"{identity}_nir.png")


def finish_interrupted_saves(dataset: Path) -> None:
    """After a crash, complete each pair that was wholly written and drop any that was not."""
    for staged in sorted(dataset.glob(f"*/{_STAGED}*")):
        _finish(staged.parent, staged.stem.removeprefix(_STAGED).partition("_")[0])


def _finish(folder: Path, identity: str) -> None:
    whole = (folder / f"{_STAGED}{identity}{_ENDINGS[-1]}").exists()
    for ending in _ENDINGS:
        staged = folder / f"{_STAGED}{identity}{ending}"
        if whole and staged.exists():
            staged.rename(folder / f"{identity}{ending}")
        staged.unlink(missing_ok=True)

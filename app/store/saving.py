"""Write a new pair into a folder, so that a crash leaves all of its files or none."""

import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nirscene.offline.images import encode_image
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.atomic import write_atomically

# In the order in which they are written. Once the colour half is staged, the pair is complete.
_NOTES, _NIR, _VISIBLE = ".json", "_nir.png", "_rgb.png"
_STAGED = ".staged-"  # a hidden name, which `train` passes over


def save_pair(folder: Path, rgb: Bytes, nir: Bytes | None, notes: Mapping[str, Any]) -> PairFiles:
    """Add `<id>_rgb.png`, `<id>_nir.png` if there is NIR, and the notes as `<id>.json`."""
    folder.mkdir(parents=True, exist_ok=True)
    return save_halves(folder, encode_halves(rgb, nir), notes)


def encode_halves(rgb: Bytes, nir: Bytes | None) -> list[bytes]:
    """The PNG file of each half that there is, colour first."""
    return [encode_image(half) for half in (rgb, nir) if half is not None]


def save_halves(folder: Path, halves: Sequence[bytes], notes: Mapping[str, Any]) -> PairFiles:
    """Like `save_pair`, for halves that are already encoded and a folder that exists."""
    now = datetime.now(UTC)
    # Names sort by time. Their random end keeps them apart when a Pi's clock jumps back.
    stem = f"{now:%Y%m%d-%H%M%S-%f}-{secrets.token_hex(4)}"
    contents = dict(zip((_VISIBLE, _NIR), halves, strict=False))
    contents[_NOTES] = json.dumps({"time": now.isoformat(), **notes}).encode()
    try:
        for ending, content in reversed(contents.items()):
            write_atomically(folder / f"{_STAGED}{stem}{ending}", content)
    finally:
        _finish(folder, stem)
    nir = folder / f"{stem}{_NIR}" if _NIR in contents else None
    return PairFiles(folder / f"{stem}{_VISIBLE}", nir)


def finish_interrupted_saves(folder: Path) -> None:
    """After a crash, complete each pair that was wholly written and drop any that was not."""
    for staged in sorted(folder.glob(f"{_STAGED}*")):
        _finish(folder, staged.stem.removeprefix(_STAGED).partition("_")[0])


def _finish(folder: Path, stem: str) -> None:
    whole = (folder / f"{_STAGED}{stem}{_VISIBLE}").exists()
    for ending in (_NOTES, _NIR, _VISIBLE):
        staged = folder / f"{_STAGED}{stem}{ending}"
        if whole and staged.exists():
            staged.rename(folder / f"{stem}{ending}")
        staged.unlink(missing_ok=True)

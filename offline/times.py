"""When a picture was taken: from its sidecar, its EXIF data or its name, in that order."""

import json
import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from PIL import ExifTags, Image

from nirscene.offline.pairing import PairFiles, sidecar_of

# Year first only, since 01-02-2026 could be January or February.
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)")
_CLOCK = re.compile(
    r"(?:[-_ T.]{0,3}| at )(\d\d)(?:([-_.:h]?)(\d\d)(?:(?:\2|m)(\d\d)(?:\d{3})?)?)?(?!\d)"
)
_TWELVE_HOUR_CLOCK = re.compile(r"\s?[ap]m\b", re.I)

TimeOrigin = Literal["sidecar", "exif", "name"]


class TimeTaken(NamedTuple):
    """When a picture was taken, and how that is known."""

    text: str  # ISO 8601, with an offset only if the source gives one; a name may give just a date
    source: TimeOrigin


def time_taken(visible: Path) -> TimeTaken | None:
    """The time of the pair with this visible image. The file's date is not used: copies lose it."""
    if time := _from_sidecar(visible):
        return TimeTaken(time.isoformat(timespec="seconds"), "sidecar")
    if time := _from_exif(visible):
        return TimeTaken(time.isoformat(timespec="seconds"), "exif")
    if named := _from_name(visible.stem):
        return TimeTaken(named.isoformat(), "name")
    return None


def _from_sidecar(visible: Path) -> datetime | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        notes = json.loads(sidecar_of(PairFiles(visible)).read_bytes())
        return datetime.fromisoformat(notes["time"])
    return None


def _from_exif(visible: Path) -> datetime | None:
    unreadable = OSError, ValueError, KeyError, SyntaxError, Image.DecompressionBombError
    with suppress(*unreadable), Image.open(visible) as opened:
        if opened.format == "PNG" and "exif" not in opened.info:
            return None  # Pillow would decode the whole picture to look further
        # Not the plain DateTime tag, which an editor sets to when it saved the file.
        tags = opened.getexif().get_ifd(ExifTags.IFD.Exif)
        text = str(tags[ExifTags.Base.DateTimeOriginal]).strip("\0 ").replace(":", "-", 2)
        with suppress(ValueError, KeyError):
            return datetime.fromisoformat(f"{text}{tags[ExifTags.Base.OffsetTimeOriginal]}")
        return datetime.fromisoformat(text)
    return None


def _from_name(stem: str) -> date | None:
    for found in _DATE.finditer(stem):
        with suppress(ValueError):  # digits that only look like a date
            day = date(int(found[1]), int(found[3]), int(found[4]))
            rest = stem[found.end() :]
            if time := _with_clock(day, rest):
                return time
            if not rest[:1].isdigit():
                return day
    return None


def _with_clock(day: date, rest: str) -> datetime | None:
    clock = _CLOCK.match(rest)
    if clock and not _TWELVE_HOUR_CLOCK.match(rest, clock.end()):
        hour, minute, second = (int(digits or 0) for digits in clock.group(1, 3, 4))
        with suppress(ValueError):
            return datetime(day.year, day.month, day.day, hour, minute, second)
    return None

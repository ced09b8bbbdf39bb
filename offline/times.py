"""When a picture was taken, or a video begun: from its sidecar, its own data or its name."""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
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
_UNIX_TIME = re.compile(r"(?:^|[-_])(1[4-9]\d{8})(?:\d{3})?(?:$|\.\d|_rgb$)")  # from 2014 on
# Recorders that keep a folder for each day. These match the end of a path without its suffix.
_DAY = r"/(20\d\d)[-_/]?(\d\d)[-_/]?(\d\d)/"
_FRIGATE_PATH = re.compile(rf"{_DAY}(\d\d)/[^/]+/(\d\d)\.(\d\d)$")  # hour/camera/MM.SS, in UTC
_LOCAL_PATHS = (
    re.compile(rf"{_DAY}(\d\d)/(\d\d)()$"),  # hour/MM, as Wyze writes
    re.compile(rf"{_DAY}(?:[^/]+/){{0,3}}(\d\d)[-_.:](\d\d)[-_.:](\d\d)(?!\d)[^/]*$"),  # HH-MM-SS
)
_FIRST_SET_YEAR = 2001  # a recorder whose clock was never set writes 1904, 1970 or 2000

TimeOrigin = Literal["sidecar", "exif", "creation time", "name"]


class TimeTaken(NamedTuple):
    """When a picture was taken, and how that is known."""

    text: str  # ISO 8601, with an offset only if the source gives one; a name may give just a date
    source: TimeOrigin

    @property
    def moment(self) -> datetime:
        """With an offset: this computer's, if the source gives none."""
        return datetime.fromisoformat(self.text).astimezone()


def time_taken(visible: Path) -> TimeTaken | None:
    """The time of the pair with this visible image. The file's date is not used: copies lose it."""
    if time := _from_sidecar(visible):
        return TimeTaken(time.isoformat(timespec="seconds"), "sidecar")
    if time := _from_exif(visible):
        return TimeTaken(time.isoformat(timespec="seconds"), "exif")
    if named := _from_path(visible):
        return TimeTaken(named.isoformat(), "name")
    return None


def time_begun(
    video: Path, read: Callable[[], tuple[Mapping[str, str], float]]
) -> TimeTaken | None:
    """When a video's first frame was taken. `read` gives its tags and its length in seconds.

    A time in the name comes before the creation time, which many cameras write in the wrong zone,
    and which an export sets to the time of the export.
    """
    if time := _from_sidecar(video):
        return TimeTaken(time.isoformat(), "sidecar")
    named = _from_path(video)
    if isinstance(named, datetime) and video.name.startswith("PXL_"):
        named = named.replace(tzinfo=UTC)  # as a Pixel phone names its files
    if not isinstance(named, datetime) and (time := _from_tags(*read())):
        return TimeTaken(time.isoformat(), "creation time")
    return TimeTaken(named.isoformat(), "name") if named else None


def _from_tags(tags: Mapping[str, str], length_s: float) -> datetime | None:
    tags = {key.lower(): text for key, text in tags.items()}
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(KeyError, ValueError, OverflowError):
            time = datetime.fromisoformat(tags[key].partition(";")[0])  # FFmpeg joins repeats
            if time.year >= _FIRST_SET_YEAR:
                # Android writes the time at which recording stopped.
                return time - timedelta(seconds=length_s * ("com.android.version" in tags))
    return None


def _from_path(path: Path) -> date | None:
    if named := _from_name(path.stem):
        return named
    if unix := _UNIX_TIME.search(path.stem):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    whole = f"{os.path.abspath(path.parent)}/{path.stem}"  # noqa: PTH100 (resolves .., not links)
    for pattern in (_FRIGATE_PATH, *_LOCAL_PATHS):
        if found := pattern.search(whole):
            year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
            with suppress(ValueError):
                zone = UTC if pattern is _FRIGATE_PATH else None
                return datetime(year, month, day, hour, minute, second, tzinfo=zone)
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

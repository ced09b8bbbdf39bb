"""Whether a snapshot is being renewed, or is a file that its camera has stopped writing.

The same bytes alone prove nothing, since a still view without noise gives them too. They count
only together with a `Last-Modified` that stands still.
"""

import time
import zlib
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

FROZEN_S = 120.0
# A snapshot that is old from the first gets this long to change, as its camera's date may be wrong.
DOUBT_S = 5.0


class Freshness:
    """Follows the snapshots of one camera."""

    def __init__(self) -> None:
        self.in_doubt = False  # the first snapshot claimed to be old, and none has differed yet
        self._last: tuple[int, str | None] | None = None
        self._changed_s = time.monotonic()

    @property
    def unchanged_s(self) -> float:
        return time.monotonic() - self._changed_s

    @property
    def frozen(self) -> bool:
        return self.unchanged_s > (DOUBT_S if self.in_doubt else FROZEN_S)

    def note(self, content: bytes, headers: Mapping[str, str]) -> None:
        modified = headers.get("Last-Modified")
        this = zlib.crc32(content), modified
        if this != self._last or not modified:
            self.in_doubt = self._last is None and _age_s(modified, headers.get("Date")) > FROZEN_S
            self._last, self._changed_s = this, time.monotonic()


def _age_s(modified: str | None, date: str | None) -> float:
    """By the server's own clock, if it tells the date."""
    then, now = parsedate_tz(modified or ""), parsedate_tz(date or "")
    return (mktime_tz(now) if now else time.time()) - mktime_tz(then) if then else 0

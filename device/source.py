"""The one protocol through which pictures reach the live loop, whatever takes them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings


@dataclass(frozen=True)
class Notice:
    """Something that a person should know, though recognition goes on."""

    kind: Literal["budget", "unconfirmed", "moved", "damaged"]
    message: str


@dataclass(frozen=True)
class Watch:
    """How to watch the view until the next pair."""

    reference: Glance  # the view at the last pair, in the band that glances will show
    longest_s: float  # the next pair is due this long after the last, even if nothing changes


class Stretch(NamedTuple):
    """True times between which a recording has no gap."""

    start: datetime
    end: datetime


class Source(Protocol):
    """A camera, used from one thread. It opens when first needed, and again after `close`.

    `take` and `glance` answer or raise a `RigError` within a deadline. The defaults below are
    those of a camera without moving parts.
    """

    @property
    def settings(self) -> RigSettings: ...

    @property
    def hardware(self) -> Hardware:
        """What the source runs on, the clock included."""

    @property
    def has_nir(self) -> bool:
        return False

    @property
    def moves(self) -> int:
        """Of the filter, so far."""
        return 0

    @property
    def notices(self) -> tuple[Notice, ...]:
        return ()

    @property
    def stretch(self) -> Stretch | None:
        """Of recordings that play on their own clock: what has been shown since the last gap."""
        return None

    def may_take(self) -> bool:
        """Call when a pair is due. False if it must wait, to spare the hardware."""
        return True

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        """A finished pair of the view as it is now.

        `asked`: a person wants it, so it is charged to no budget. `back_to_back`: it is one of an
        unbroken series, so the source may begin the next while this one is being recognised.
        """

    def watch(self, bands: Collection[Band], *, stay: bool = False) -> Watch:
        """After a pair, get ready to glance at `bands`. With `stay`, move nothing for it."""

    def glance(self) -> Glance | None:
        """A cheap look at the view, or None if there is nothing new to look at."""

    def recover(self, error: RigError) -> None:
        """Let go of whatever `error` broke, so that the next `take` starts afresh."""
        self.close()

    def close(self) -> None: ...


class PlainSource(Source):
    """A source that keeps the settings and the hardware that it was made with."""

    def __init__(self, settings: RigSettings, hardware: Hardware) -> None:
        self._settings, self._hardware = settings, hardware

    @property
    def settings(self) -> RigSettings:
        return self._settings

    @property
    def hardware(self) -> Hardware:
        return self._hardware

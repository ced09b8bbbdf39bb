"""A Pi camera behind a moving filter: registered colour and NIR, for as few moves as possible."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from nirscene.device.bands import develop
from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.errors import RigError
from nirscene.device.frames import Band, Exposures
from nirscene.device.rig import Rig
from nirscene.device.source import Notice, Watch
from nirscene.device.sources.budget import MOVES_PER_PAIR, MoveBudget
from nirscene.device.sources.pi_camera import PiSource
from nirscene.device.sources.pictures import turned, turned_matrix
from nirscene.device.verdict import UNCONFIRMED_MESSAGE, Verdict
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment, align

# How long a band that matters may go unseen: with the pairs that confirm a change, two minutes.
UNSEEN_BAND_S = 110.0
_HEAD_START_KEEPS_S = 2.0  # a first frame older than this is no longer the view "now"
_NO_FIT = Alignment(accepted=False, inliers=0, matrix=None)

OUT_OF_MOVES = Notice(
    "budget",
    "The view changes more often than the filter may move, so states can be minutes late. Draw a "
    "region round what matters, or raise `pace.moves_per_hour`.",
)
UNCONFIRMED = Notice("unconfirmed", UNCONFIRMED_MESSAGE)


class FilterRig(PiSource):
    """Gives colour and NIR. Between pairs its filter rests on the band worth watching."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._budget = MoveBudget(rig.clock)
        self._registrar = _Registrar()
        self._asked = self._unconfirmed = False
        self._head_start: tuple[float, Exposures] | RigError | None = None
        self._references: dict[Band, Glance] = {}  # the last pair's frames
        self._lit: list[Band] = []

    @property
    def has_nir(self) -> bool:
        return True

    @property
    def moves(self) -> int:
        return self.rig.moves

    @property
    def notices(self) -> tuple[Notice, ...]:
        in_force = {OUT_OF_MOVES: self._budget.short, UNCONFIRMED: self._unconfirmed}
        return tuple(notice for notice, holds in in_force.items() if holds)

    def may_take(self) -> bool:
        pace = self.settings.pace
        return pace.mode != "watch" or self._budget.allows_pair(pace.moves_per_hour)

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        self._asked = asked
        with self._charging_moves():
            exposures = self.rig.finish_pair(self._first_half(back_to_back))
            if len({frame.samples.shape for frame in exposures.values()}) > 1:
                # The frame's size changed after the head start, so that half is of no use.
                exposures = self.rig.finish_pair(self.rig.begin_pair())
            if back_to_back:
                self._begin_next()
        return self._develop(exposures)

    def watch(self, bands: Collection[Band], *, stay: bool = False) -> Watch:
        """Rest on a band that matters, or failing that on one in which anything can be seen."""
        idle_s, resting = self.settings.pace.idle_s, self.rig.band or Band.VISIBLE
        wanted = [band for band in self._lit if band in bands]
        if stay or self._by_hand or (not wanted and len(self._lit) == len(Band)):
            return Watch(self._references[resting], idle_s)
        resting = (wanted or self._lit or [Band.VISIBLE])[0]
        with self._charging_moves():
            self.rig.select(resting)
        # Coming back doubles the moves of an idle pair, so those come half as often.
        longest_s = min(idle_s, UNSEEN_BAND_S) if len(wanted) > 1 else MOVES_PER_PAIR * idle_s
        return Watch(self._references[resting], longest_s)

    def glance(self) -> Glance | None:
        band = self.rig.band
        if band not in self._references or self._by_hand:
            return None
        return self._glance_of(self.rig.shoot(band), band, self._references[band].matrix)

    def close(self) -> None:
        self._head_start = None
        super().close()

    @property
    def _by_hand(self) -> bool:
        return self.settings.switcher.kind == "manual"

    @contextmanager
    def _charging_moves(self) -> Iterator[None]:
        before = self.rig.moves
        try:
            yield
        finally:
            self._budget.spend(0 if self._asked else self.rig.moves - before)

    def _first_half(self, back_to_back: bool) -> Exposures:
        head_start, self._head_start = self._head_start, None
        if isinstance(head_start, RigError):
            raise head_start
        if back_to_back and head_start and self.rig.clock.now() < head_start[0]:
            return head_start[1]
        return self.rig.begin_pair()

    def _begin_next(self) -> None:
        """The filter then travels while this pair is developed and recognised."""
        if self._by_hand:
            return
        try:
            begun = self.rig.begin_pair()
            self._head_start = self.rig.clock.now() + _HEAD_START_KEEPS_S, begun
        except RigError as error:  # it belongs to the next pair: this one is whole
            self._head_start = error

    def _develop(self, exposures: Exposures) -> CapturedPair:
        rotation, registrar = self.settings.camera.rotation, self._registrar
        started_s, registrar.spent_ms = time.perf_counter(), 0.0
        developed = develop(exposures, self.settings, registrar.register)
        alignment = developed.alignment or _NO_FIT
        if alignment.matrix is not None:
            matrix = turned_matrix(alignment.matrix, developed.rgb.shape, rotation)
            alignment = replace(alignment, matrix=matrix)
        self._lit = [band for band in Band if band not in developed.dark_bands]
        self._unconfirmed = developed.verdict is Verdict.UNCONFIRMED
        self._references = {
            band: self._glance_of(frame, band, alignment.matrix if band is Band.NIR else None)
            for band, frame in exposures.items()
        }
        develop_ms = 1000 * (time.perf_counter() - started_s) - registrar.spent_ms
        return CapturedPair(
            turned(developed.rgb, rotation),
            turned(developed.nir, rotation),
            developed.dark_bands,
            alignment,
            developed.verdict.fault(self.settings),
            developed.metadata,
            timings_ms={"develop": develop_ms, "register": registrar.spent_ms},
        )


class _Registrar:
    """The filter shifts every picture alike, so the last fit is both a seed and a fallback."""

    def __init__(self) -> None:
        self.spent_ms = 0.0
        self._last: Alignment | None = None
        self._shape: tuple[int, ...] = ()

    def register(self, pair: Pair) -> Alignment:
        started_s = time.perf_counter()
        last = self._last if pair.rgb.shape == self._shape else None
        fit = align(pair, last)
        if fit.accepted:
            self._last, self._shape = fit, pair.rgb.shape
        elif last:
            fit = replace(fit, matrix=last.matrix)
        self.spent_ms = 1000 * (time.perf_counter() - started_s)
        return fit

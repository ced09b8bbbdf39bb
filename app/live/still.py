"""One picture of some recordings in place of a camera, so that regions can be drawn on it."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from math import inf

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.frames import Band
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.source import PlainSource, Watch
from nirscene.offline.images import read_pair
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.moments import Moment, problem_with
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.registration import align

_SHORT_SIDE_PX = 576
_GOLDEN_SHARE = 0.618  # steps of this share go round the recordings evenly
_TRIES = 20


class StillSource(PlainSource):
    """Shows another recording each time that a person asks for a pair."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        settings = RigSettings.parse({"name": "recordings", "steady": {"pairs": 1}})
        super().__init__(settings, Hardware())
        self._recordings, self._turn = recordings, 0
        self._pair: CapturedPair | None = None

    @property
    def has_nir(self) -> bool:
        return 2 * sum(bool(each.nir_path) for each in self._recordings) > len(self._recordings)

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        if asked or self._pair is None:
            self._pair = self._next_readable()
        return self._pair

    def watch(self, bands: Collection[Band], *, stay: bool = False) -> Watch:
        return Watch(Glance(self.take().rgb), inf)

    def glance(self) -> None:
        return None

    def close(self) -> None:
        pass

    def _next_readable(self) -> CapturedPair:
        for _ in range(_TRIES):
            self._turn += 1
            recording = self._recordings[
                int(self._turn * _GOLDEN_SHARE % 1 * len(self._recordings))
            ]
            try:
                if recording.is_video:
                    pair = Moment(recording, 0).read_frame(_SHORT_SIDE_PX)
                else:
                    pair = read_pair(recording.files, short_side_px=_SHORT_SIDE_PX)
            except InputError as error:
                problem = problem_with(recording, error)
                continue
            alignment = pair.nir is not None and align(pair)
            time = recording.start or datetime.now(UTC)
            return CapturedPair(pair.rgb, pair.nir, alignment=alignment, time=time)
        raise InputError(str(problem))

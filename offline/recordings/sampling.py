"""Find where a video's view changes, while decoding as little of it as possible.

A video is stored in runs: a keyframe, which can be decoded alone, and then frames that each need
those before. Every keyframe is looked at. The rest of a run is decoded only

- as far as it takes to leave no stretch of `LONGEST_UNSEEN_S` unseen;
- where its packets swell, which means that something moved;
- if the next keyframe shows another state, to find when that began;
- at the end of the video, since no keyframe follows.

A frame that is looked at is judged only if it differs from the last one that was.
"""

import math
import re
import statistics
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from nirscene.offline.recordings.video import TimedFrame, TimedPacket, Video
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.errors import InputError

LONGEST_UNSEEN_S = 10.0
LOOK_EVERY_S = 0.5  # within what is decoded
_CELLS = 80, 48  # across and down: views are compared as this many mean colours
_CHANGED_LEVELS = 10  # of 255, in any colour of any cell
_SWELL_FACTOR = 2  # bytes in half a second, against the median of its run
_SWELL_OF_KEYFRAME = 0.02  # and this share of the keyframe's besides, for views without noise
_PROBED_FRAMES = 100
_FRAMES_APART = 8
_JUMP_SHARE = 0.35  # people walking give about 0.2, and a car park every five minutes 0.5

_Verdict = TypeVar("_Verdict")


class Sample(NamedTuple, Generic[_Verdict]):
    """What was made of the view from `position_s` until the next sample."""

    position_s: float
    verdict: _Verdict


class _Look(NamedTuple, Generic[_Verdict]):
    position_s: float
    cells: Bytes  # of the frame that was judged
    verdict: _Verdict


class Sampler(Generic[_Verdict]):
    """Reads `video` once. `judge` gives a frame's verdict, and `agree` compares two verdicts.

    With `every_frame`, as for a time-lapse, no frame is passed over unless it shows nothing new.
    """

    def __init__(
        self,
        video: Video,
        judge: Callable[[av.VideoFrame], _Verdict],
        agree: Callable[[_Verdict, _Verdict], bool] = lambda first, second: True,
        *,
        every_frame: bool = False,
    ) -> None:
        self._video, self._judge, self._agree = video, judge, agree
        self._every_frame, self._scaler = every_frame, VideoReformatter()
        self._last: _Look[_Verdict] | None = None
        self._keyframe = 0.0, 0  # the position and size of the present run's
        self._undecoded = deque[TimedPacket]()  # of that run
        self._bytes = Counter[int]()  # of that run after its keyframe, by step of `LOOK_EVERY_S`

    def samples(self) -> Iterator[Sample[_Verdict]]:
        """At least one, in order of position; or an `InputError`."""
        yield from self._look_through(self._video.frames()) if self._every_frame else self._skim()
        if self._last is None:
            raise InputError("holds no picture that can be decoded")

    def _skim(self) -> Iterator[Sample[_Verdict]]:
        # A second decoder takes the keyframes, so that the first keeps its place in a run.
        with Video(self._video.path) as ahead:
            for timed in self._video.packets():
                if timed.packet.is_keyframe:
                    yield from self._end_run(timed, ahead)
                    self._keyframe = timed.position_s, timed.packet.size
                    self._undecoded.clear()
                    self._bytes.clear()
                else:
                    step = int((timed.position_s - self._keyframe[0]) / LOOK_EVERY_S)
                    self._bytes[step] += timed.packet.size
                self._undecoded.append(timed)
                yield from self._search_until(timed.position_s - self._allowed_unseen_s)
        yield from self._search_until(math.inf)
        yield from self._look_through(self._video.finish())

    @property
    def _allowed_unseen_s(self) -> float:
        """Between the last look and the start of the latest frame."""
        return LONGEST_UNSEEN_S - self._video.frame_s / 2

    def _end_run(self, keyframe: TimedPacket, ahead: Video) -> Iterator[Sample[_Verdict]]:
        """Search as much of the run as needs it, and look at the keyframe that follows it."""
        if len(self._undecoded) == 1 and not self._is_due(keyframe.position_s):
            return  # some videos hold nothing but keyframes
        yield from self._search_until(self._calm_from_s())
        alone = [*ahead.decode([keyframe], all_frames=True), *ahead.finish()]
        look = self._look(alone[0]) if alone else None

        def is_explained() -> bool:
            return bool(look and self._last and self._agree(self._last.verdict, look.verdict))

        while self._undecoded and not is_explained():
            yield from self._search_one()
        held = self._video.finish()
        yield from self._look_through([] if is_explained() else held)
        if look:
            yield from self._accept(look)

    def _calm_from_s(self) -> float:
        """The position after the last place where this run's packets swell."""
        began_s, keyframe_bytes = self._keyframe
        usual = statistics.median(self._bytes.values() or [0])
        limit = _SWELL_FACTOR * usual + _SWELL_OF_KEYFRAME * keyframe_bytes
        # An encoder spends the first moments of a run on sharpening the keyframe.
        swollen = [step for step, size in self._bytes.items() if step and size > limit]
        return began_s + (max(swollen) + 1) * LOOK_EVERY_S if swollen else -math.inf

    def _search_until(self, position_s: float) -> Iterator[Sample[_Verdict]]:
        """Decode this run until there has been a look beyond that position."""
        while self._undecoded and (not self._last or self._last.position_s <= position_s):
            yield from self._search_one()

    def _search_one(self) -> Iterator[Sample[_Verdict]]:
        # At a low frame rate, leaving frames out would blur the time of a change.
        all_frames = self._video.frame_s > LOOK_EVERY_S / 4
        frames = self._video.decode([self._undecoded.popleft()], all_frames=all_frames)
        yield from self._look_through(frames)

    def _is_due(self, position_s: float) -> bool:
        apart_s = 0 if self._every_frame else LOOK_EVERY_S - self._video.frame_s / 2
        return self._last is None or position_s - self._last.position_s >= apart_s

    def _look_through(self, frames: Iterable[TimedFrame]) -> Iterator[Sample[_Verdict]]:
        for frame in frames:
            if self._is_due(frame.position_s):
                yield from self._accept(self._look(frame))

    def _look(self, timed: TimedFrame) -> _Look[_Verdict]:
        cells, last = _cells_of(timed.frame, self._scaler), self._last
        if last and cv2.norm(cells, last.cells, cv2.NORM_INF) <= _CHANGED_LEVELS:
            return last._replace(position_s=timed.position_s)
        return _Look(timed.position_s, cells, self._judge(timed.frame))

    def _accept(self, look: _Look[_Verdict]) -> Iterator[Sample[_Verdict]]:
        last, self._last = self._last, look
        if last is None or look.cells is not last.cells:
            yield Sample(look.position_s, look.verdict)


def is_time_lapse(path: Path) -> bool:
    """Whether its name or its folder's says so, or its first frames jump.

    Frames jump if each differs from the next nearly as much as from later ones. In ordinary video a
    still view hardly differs at all, and movement adds up from frame to frame.
    """
    if re.search("time.?lapse", f"{path.parent.name}/{path.name}", re.IGNORECASE):
        return True
    with Video(path) as video:
        scaler = VideoReformatter()
        cells = (_cells_of(frame, scaler) for _, frame in video.frames())
        views = list(islice(cells, _FRAMES_APART))
        if len(views) < _FRAMES_APART or _difference(views, 1, 100) <= _CHANGED_LEVELS:
            return False  # most videos are found to be still, at little cost
        views += islice(cells, _PROBED_FRAMES)
    to_later = _difference(views, min(_FRAMES_APART, len(views) - 1), 98)
    return _difference(views, 1, 98) > max(_CHANGED_LEVELS, _JUMP_SHARE * to_later)


def _difference(views: list[Bytes], apart: int, percentile: float) -> float:
    """That percentile of the cells' differences between frames so far apart; the median of all."""
    pairs = zip(views, views[apart:], strict=False)
    return float(np.median([np.percentile(cv2.absdiff(*two).max(2), percentile) for two in pairs]))


def _cells_of(frame: av.VideoFrame, scaler: VideoReformatter) -> Bytes:
    """(rows, columns, 3) mean colours, each of 6×6 pixels picked from the frame."""
    picked = scaler.reformat(frame, 6 * _CELLS[0], 6 * _CELLS[1], "rgb24", interpolation="POINT")
    return cast(Bytes, cv2.resize(picked.to_ndarray(), _CELLS, interpolation=cv2.INTER_AREA))

"""A video file, played against the clock. On a virtual clock it plays as fast as it decodes."""

import math
from collections.abc import Generator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.clock import VirtualClock
from nirscene.device.errors import VideoEndedError
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.sources.decoded import DECODER_OPTIONS, DecodedSource, decode
from nirscene.pipeline.errors import InputError

_USUAL_FRAME_RATE = 25  # for a file that states none
_LONGEST_FRAME_S = 3600.0  # a longer step between timestamps is a cut, not a wait

_Timed = tuple[float, av.VideoFrame]  # seconds from the first frame


class VideoFile(DecodedSource):
    """On a virtual clock it ends with `VideoEndedError`. On the real one it starts again."""

    def __init__(self, settings: RigSettings, hardware: Hardware) -> None:
        super().__init__(settings, hardware)
        self._clock = hardware.clock
        self._frames: Generator[_Timed, None, None] | None = None
        self._shown: _Timed | None = None
        self._coming: _Timed | None = None
        self._taken: _Timed | None = None
        self._began_s, self._began = 0.0, datetime.now(UTC)

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        """Never gives the same frame twice: it waits for the next instead."""
        while (shown := self._play()) is self._taken:
            assert self._coming is not None
            self._clock.sleep(self._began_s + self._coming[0] - self._clock.now() + 1e-6)
        position_s, frame = self._taken = shown
        time = self._began + timedelta(seconds=position_s)
        return self._pair_of(frame, time=time, metadata={"position_s": round(position_s, 3)})

    def glance(self) -> Glance:
        return Glance(self._picture_of(self._play()[1]))

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        self._frames = self._shown = self._coming = self._taken = None

    def _play(self) -> _Timed:
        """The frame that is on show at the clock's time."""
        if self._frames and self._coming is None:  # the last frame has had its turn
            if isinstance(self._clock, VirtualClock):
                raise VideoEndedError(f"{self.settings.camera.source} has ended")
            self.close()
        if self._frames is None:
            self._frames = _timed_frames(Path(self.settings.camera.source))
            self._coming = next(self._frames)
            self._began_s, self._began = self._clock.now(), datetime.now(UTC)
        while self._coming and self._coming[0] <= self._clock.now() - self._began_s:
            self._shown, self._coming = self._coming, next(self._frames, None)
        assert self._shown is not None
        return self._shown


def _timed_frames(path: Path) -> Generator[_Timed, None, None]:
    """At least one frame, or an `InputError`."""
    if not path.is_file():
        raise InputError(
            f"{path}: no such video file. A camera is pi, /dev/videoN, or an address that begins "
            "with rtsp:// or http://"
        )
    position_s, last_stamp_s, count = 0.0, math.nan, 0
    try:
        # A playlist must not lead from a file to the network.
        only_files = {"protocol_whitelist": "file"}
        with av.open(str(path.absolute()), container_options=only_files) as container:
            for stream in container.streams.video[:1]:
                stream.codec_context.options = dict(DECODER_OPTIONS)
                usual_s = 1 / float(stream.guessed_rate or _USUAL_FRAME_RATE)
                for packet in container.demux(stream):
                    for frame in decode(stream.codec_context, packet):
                        stamp_s = math.nan if frame.time is None else frame.time
                        step_s = stamp_s - last_stamp_s
                        if count:
                            position_s += step_s if 0 < step_s < _LONGEST_FRAME_S else usual_s
                        last_stamp_s, count = stamp_s, count + 1
                        yield position_s, frame
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be read as a video ({error.strerror})") from None
    if not count:
        raise InputError(f"{path}: holds no picture that can be decoded")

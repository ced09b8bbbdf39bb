"""The whole frames of a video file, each with its place in it, and word of what is missing."""

import math
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from nirscene.device.address import without_password
from nirscene.pipeline.decoding import open_video, prepared
from nirscene.pipeline.errors import InputError

_USUAL_FRAME_RATE = 25  # for a file that states none
_LONGEST_FRAME_S = 3600.0  # a longer step between timestamps is a cut, not a wait
_LENGTH_SLACK_S = 1.0  # by which a whole file may fall short of the length that it states
_ONLY_FILES = {"protocol_whitelist": "file"}  # a playlist must not lead to the network


class TimedFrame(NamedTuple):
    """A frame of a recording."""

    position_s: float  # from the first frame
    frame: av.VideoFrame
    pixel_aspect: float  # width over height; 0 if the file does not say


class Recording:
    """Once `frames` has ended, `loss` is a sentence on what could not be read, or None."""

    def __init__(self, path: str) -> None:
        self.loss: str | None = None
        self._path, self._name = path, without_password(path)
        self._damaged = 0  # frames
        self._read_s = 0.0  # how far the packets of any stream have reached
        self._broke_off = False

    def frames(self) -> Generator[TimedFrame, None, None]:
        """At least one frame, or an `InputError`."""
        with self._open() as container:
            if not container.streams.video:
                raise InputError(f"{self._name}: holds no video")
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise InputError(f"{self._name}: there is no decoder for it; convert it to H.264")
            usual_s = 1 / float(stream.guessed_rate or _USUAL_FRAME_RATE)
            position_s, last_stamp_s = None, math.nan
            for frame in self._whole_frames(container, stream):
                stamp_s = math.nan if frame.time is None else frame.time
                step_s, last_stamp_s = stamp_s - last_stamp_s, stamp_s
                step_s = step_s if 0 < step_s < _LONGEST_FRAME_S else usual_s
                position_s = 0.0 if position_s is None else position_s + step_s
                aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio
                yield TimedFrame(position_s, frame, float(aspect or 0))
            if position_s is None:
                raise InputError(f"{self._name}: holds no picture that can be decoded")
            self.loss = self._describe_loss(position_s, _stated_length_s(container, stream))

    def _open(self) -> InputContainer:
        # `Path.is_file` would raise on a name that is too long, and repeat it.
        if not os.path.isfile(self._path):  # noqa: PTH113
            raise InputError(
                f"{self._name}: no such video file. A camera is pi, /dev/videoN, or an address "
                "that begins with rtsp:// or http://"
            )
        try:
            return open_video(str(Path(self._path).absolute()), _ONLY_FILES)
        except av.FFmpegError as error:
            unreadable = isinstance(error, av.InvalidDataError | av.EOFError)
            cause = "it is none, or was cut short or damaged" if unreadable else error.strerror
            raise InputError(f"{self._name}: cannot be read as a video ({cause})") from None

    def _whole_frames(
        self, container: InputContainer, stream: VideoStream
    ) -> Iterator[av.VideoFrame]:
        decoder = prepared(stream.codec_context)
        self._damaged, self._read_s, self._broke_off = 0, 0.0, False
        try:
            for packet in container.demux():  # the sound too, since it may outlast the pictures
                if packet.pts is not None and packet.time_base:
                    end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._read_s = max(self._read_s, end_s)
                if packet.stream is not stream:
                    continue
                try:
                    frames = decoder.decode(packet)
                except av.FFmpegError:
                    self._damaged += 1
                    continue
                whole = [frame for frame in frames if not frame.is_corrupt]
                self._damaged += len(frames) - len(whole)
                yield from whole
        except av.FFmpegError:
            self._broke_off = True

    def _describe_loss(self, last_s: float, stated_s: float) -> str | None:
        if self._broke_off or max(self._read_s, last_s) < stated_s - _LENGTH_SLACK_S:
            of_all = f" of its {stated_s:.1f} s" if stated_s > last_s else ""
            return f"{self._name} is cut short: nothing after {last_s:.1f} s{of_all} could be read."
        if self._damaged:
            return f"{self._name} is damaged: {self._damaged} of its frames could not be read."
        return None


def _stated_length_s(container: InputContainer, stream: VideoStream) -> float:
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg trims its duration to what is left
    return (container.duration or 0) / av.time_base

"""One video file: its packets, each with its place in it, and word of what is missing."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self, cast

import av
from av.video.reformatter import VideoReformatter

from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.decoding import open_video, picture_of, prepared, shown_size
from nirscene.pipeline.errors import InputError

_USUAL_FRAME_RATE = 25  # for a file that states none
_LONGEST_FRAME_S = 3600.0  # a longer step between timestamps is a cut, not a wait
_MOST_REORDERED = 16  # frames that may be stored ahead of one that is shown before them
_LENGTH_SLACK_S = 1.0  # by which a whole file may fall short of the length that it states
_TICKS_PER_S = 1_000_000
_ONLY_FILES = {"protocol_whitelist": "file"}  # a playlist must not lead to the network
_PLAYLISTS = {"hls": ".m3u8", "dash": ".mpd", "concat": ".ffconcat"}  # formats, and their suffixes
_INDEXED_FORMATS = {"mp4", "matroska", "avi"}  # their timestamps have no cuts, so seeking is safe


class TimedPacket(NamedTuple):
    """A frame before it is decoded."""

    position_s: float  # from the first frame
    packet: "av.Packet[av.VideoStream]"


class TimedFrame(NamedTuple):
    """A whole frame."""

    position_s: float
    frame: av.VideoFrame


class Video:
    """Open for the length of a `with` block, in which it is read once. Errors do not name it.

    `on_progress` is given the share of the file that has been read, once for each second of it.
    """

    def __init__(self, path: Path, on_progress: Callable[[float], None] | None = None) -> None:
        self.path, self._on_progress = path, on_progress
        try:
            self._container = open_video(str(path.absolute()), _ONLY_FILES)
        except av.FFmpegError as error:
            unreadable = isinstance(error, av.InvalidDataError | av.EOFError)
            cause = "it is none, or was cut short or damaged" if unreadable else error.strerror
            raise InputError(f"cannot be read as a video ({cause})") from None
        streams = self._container.streams.video
        if _PLAYLISTS.get(self._container.format.name, path.suffix) != path.suffix:
            self._container.close()  # an upload must not lead to other files
            raise InputError("it is a playlist, and no video")
        if not streams or streams[0].codec_context is None:
            self._container.close()
            no_decoder = "there is no decoder for it; convert it to H.264"
            raise InputError(no_decoder if streams else "holds no video")
        self._stream, self._decoder = streams[0], prepared(streams[0].codec_context)
        self.tags: dict[str, str] = self._stream.metadata | self._container.metadata
        self.frame_s = 1 / float(self._stream.guessed_rate or _USUAL_FRAME_RATE)
        self.reached_s = 0.0  # the end of the latest frame so far
        self._scaler = VideoReformatter()
        self._pixel_aspect = float(self._stream.sample_aspect_ratio or 0)  # width over height
        self._damaged = 0  # frames
        self._read_s = 0.0  # how far the packets of any stream have reached
        self._broke_off = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    @property
    def stated_length_s(self) -> float:
        """0 if the file does not say."""
        if self._container.format.name == "avi" and self._stream.time_base:
            # FFmpeg trims an AVI's duration to what is left of it.
            return float(self._stream.frames * self._stream.time_base)
        return (self._container.duration or 0) / av.time_base

    def measure_length_s(self) -> float:
        """The stated length, or else that found by reading through the file."""
        if self.stated_length_s:
            return self.stated_length_s
        with Video(self.path) as other:
            return max((timed.position_s for timed in other.packets()), default=0)

    @property
    def loss(self) -> str | None:
        """Once every packet has been read: what was missing, if anything."""
        last_s, stated_s = self.reached_s, self.stated_length_s
        if self._broke_off or max(self._read_s, last_s) < stated_s - _LENGTH_SLACK_S:
            of_all = f" of its {stated_s:.1f} s" if stated_s > last_s else ""
            return f"it is cut short: nothing after {last_s:.1f} s{of_all} could be read"
        if self._damaged:
            return f"it is damaged: {self._damaged} of its frames could not be read"
        return None

    def packets(self, from_s: float = 0.0) -> Iterator[TimedPacket]:
        """In the order in which they are stored, from `from_s` or anywhere before it."""
        stream, tick_s = self._stream, float(self._stream.time_base or 0)
        origin_s = math.nan if stream.start_time is None else stream.start_time * tick_s
        is_indexed = _INDEXED_FORMATS.intersection(self._container.format.name.split(","))
        try:
            if from_s and is_indexed and stream.start_time is not None:
                self._container.seek(stream.start_time + int(from_s / tick_s), stream=stream)
            for packet in self._container.demux():  # the sound too: it may outlast the pictures
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    end_s = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._read_s = max(self._read_s, end_s)
                if packet.stream is not stream or not packet.size:
                    continue
                stamp_s = math.nan if stamp is None else stamp * tick_s
                step_s = stamp_s - origin_s - self.reached_s
                follows_on = -_MOST_REORDERED * self.frame_s - 1 < step_s < _LONGEST_FRAME_S
                if not (follows_on or (is_indexed and math.isfinite(step_s))):
                    origin_s, step_s = stamp_s - self.reached_s, 0
                position_s = round(self.reached_s + step_s, 6)
                if self._on_progress and int(position_s + self.frame_s) > self.reached_s:
                    self._on_progress(min(1, (packet.pos or 0) / (self._container.size or 1)))
                self.reached_s = max(self.reached_s, position_s + self.frame_s)
                packet.pts = packet.dts = round(position_s * _TICKS_PER_S)  # its frame inherits it
                yield TimedPacket(position_s, cast("av.Packet[av.VideoStream]", packet))
        except av.FFmpegError:
            self._broke_off = True

    def decode(self, packets: Iterable[TimedPacket], *, all_frames: bool) -> Iterator[TimedFrame]:
        """The whole frames that these packets complete. Call `finish` for the last few.

        Without `all_frames`, it leaves out those that no other frame is built from.
        """
        self._decoder.skip_frame = "DEFAULT" if all_frames else "NONREF"
        for _, packet in packets:
            yield from self._whole_frames(packet)

    def finish(self) -> list[TimedFrame]:
        """The frames that the decoder still holds. After this it needs a keyframe."""
        frames = self._whole_frames(None)
        self._decoder.flush_buffers()
        return frames

    def frames(self) -> Iterator[TimedFrame]:
        """Every whole frame."""
        yield from self.decode(self.packets(), all_frames=True)
        yield from self.finish()

    def keyframes(self, apart_s: float) -> Iterator[TimedFrame]:
        """A keyframe from about the middle of each stretch so long. An index spares the rest."""
        due_s = apart_s / 2
        while due_s < (self.stated_length_s or math.inf):
            later = (timed for timed in self.packets(due_s) if timed.position_s >= due_s)
            if not (key := next((timed for timed in later if timed.packet.is_keyframe), None)):
                return
            yield from [*self.decode([key], all_frames=True), *self.finish()]
            due_s += apart_s * (1 + (key.position_s - due_s) // apart_s)

    def frame_at(self, position_s: float) -> TimedFrame:
        """The first whole frame from that position on."""
        wanted_s = position_s - self.frame_s / 2
        for frame in self._frames_around(position_s):
            if frame.position_s >= wanted_s:
                return frame
        raise InputError(f"holds no picture at {position_s:.1f} s")

    def picture(self, frame: av.VideoFrame, short_side_px: int) -> Bytes:
        """(H, W, 3) upright R G B, shrunk to about that short side if it is larger."""
        longer, shorter = sorted(shown_size(frame, self._pixel_aspect), reverse=True)
        return self.picture_within(frame, short_side_px * longer // shorter)

    def picture_within(self, frame: av.VideoFrame, long_side_px: int) -> Bytes:
        """Likewise by the long side. It can be called once the file is closed."""
        return picture_of(frame, self._pixel_aspect, long_side_px, self._scaler)

    def _frames_around(self, position_s: float) -> Iterator[TimedFrame]:
        """Every frame from the last keyframe before that position on."""
        packets, run = self.packets(position_s), list[TimedPacket]()
        for timed in packets:
            is_early = timed.position_s < position_s + self.frame_s / 2
            run = [] if is_early and timed.packet.is_keyframe else run
            run.append(timed)
            if not is_early:
                break
        yield from self.decode(run, all_frames=True)
        yield from self.decode(packets, all_frames=True)
        yield from self.finish()

    def _whole_frames(self, packet: "av.Packet[av.VideoStream] | None") -> list[TimedFrame]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._damaged += 1
            return []
        aspect = self._stream.sample_aspect_ratio or self._decoder.sample_aspect_ratio
        self._pixel_aspect = float(aspect or 0)
        whole = [frame for frame in frames if not frame.is_corrupt]
        self._damaged += len(frames) - len(whole)
        return [TimedFrame(max(frame.pts or 0, 0) / _TICKS_PER_S, frame) for frame in whole]

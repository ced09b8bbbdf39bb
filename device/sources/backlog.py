"""The compressed video that has arrived, decoded only as far as anyone wants to see it.

A frame can be decoded from the last keyframe onwards, so everything before that is dropped unseen.
On a still view it is enough to glance at the keyframes, which spares most of the decoding.
"""

import time
from collections import deque
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import av

STALEST_GLANCE_S = 2.5  # just over the 2 s between keyframes that most cameras are set to
_STIR_FACTOR = 1.5  # a packet this much larger than any in the last group holds a change of view
_MAX_BYTES = 32 << 20  # half a minute of an 8 Mbit/s stream


@dataclass
class _Group:
    """A keyframe and the packets that depend on it; those not yet decoded, with their arrival."""

    decoder: av.VideoCodecContext
    follows_gap: bool  # packets before it were never decoded
    waiting: "deque[tuple[float, av.Packet[Any]]]" = field(default_factory=deque)
    waiting_bytes: int = 0
    largest_bytes: int = 0  # of its packets after the keyframe
    stirred: bool = False
    shown: bool = False
    spoiled: bool = False  # a frame was damaged, and those after it are built on it


class Backlog:
    """One thread calls `add`, and one other thread the rest."""

    def __init__(self) -> None:
        self.pixel_aspect = 0.0  # of the last frame given: width over height, or 0 if not stated
        self._lock = Lock()
        self._group: _Group | None = None
        self._usual_bytes = 0
        self._shown_s = 0.0  # when the newest decoded packet arrived
        self._undecodable_since_s: float | None = None
        self._keyframe_wanted_s: float | None = None

    @property
    def undecodable_s(self) -> float:
        """For how long every packet that was tried has given no whole frame."""
        return _seconds_since(self._undecodable_since_s)

    @property
    def keyframe_wait_s(self) -> float:
        """For how long packets have been dropped for want of a keyframe."""
        return _seconds_since(self._keyframe_wanted_s)

    def add(self, decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> None:
        with self._lock:
            group = self._group
            if packet.is_keyframe:
                self._usual_bytes = group.largest_bytes if group else 0
                group = self._group = _Group(decoder, not group or bool(group.waiting))
                self._keyframe_wanted_s = None
            elif not group or group.decoder is not decoder or group.waiting_bytes > _MAX_BYTES:
                self._group = None  # nothing can be decoded until the next keyframe
                self._keyframe_wanted_s = self._keyframe_wanted_s or time.monotonic()
                return
            else:
                group.largest_bytes = max(group.largest_bytes, packet.size)
                group.stirred |= packet.size > _STIR_FACTOR * self._usual_bytes
            group.waiting.append((time.monotonic(), packet))
            group.waiting_bytes += packet.size

    def newest(self) -> av.VideoFrame | None:
        """The newest whole frame, or None if none has come since the last call."""
        return self._decode(self._group, to_the_end=True)

    def worth_a_glance(self) -> av.VideoFrame | None:
        """The newest frame if the view may have changed; otherwise a new keyframe, or None."""
        group = self._group
        if group is None:
            return None
        stale = group.shown and time.monotonic() - self._shown_s > STALEST_GLANCE_S
        if group.stirred or stale:
            return self._decode(group, to_the_end=True)
        return None if group.shown else self._decode(group, to_the_end=False)

    def _decode(self, group: _Group | None, *, to_the_end: bool) -> av.VideoFrame | None:
        if group is None:
            return None
        if group.follows_gap:
            group.follows_gap = False
            group.decoder.flush_buffers()  # or it would first give the old frames that it holds
        group.stirred, newest = False, None
        for _ in range(len(group.waiting)):  # not those that arrive meanwhile, or it may never end
            with self._lock:
                arrived_s, packet = group.waiting.popleft()
                group.waiting_bytes -= packet.size
            self._undecodable_since_s = self._undecodable_since_s or arrived_s
            try:
                frames = group.decoder.decode(packet)
            except av.FFmpegError:  # the next keyframe mends the picture
                frames = []
            for frame in frames:
                group.spoiled = frame.is_corrupt or (group.spoiled and not frame.key_frame)
                if not group.spoiled:
                    newest, group.shown, self._shown_s = frame, True, arrived_s
                    self._undecodable_since_s = None
            if newest and not to_the_end:
                break
            if arrived_s - self._shown_s > STALEST_GLANCE_S:
                newest = None  # the last whole frame, but no longer the view as it is
        self.pixel_aspect = float(group.decoder.sample_aspect_ratio or 0)
        return newest


def _seconds_since(moment_s: float | None) -> float:
    return 0 if moment_s is None else time.monotonic() - moment_s

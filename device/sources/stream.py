"""A USB camera, an RTSP stream, or MJPEG or still pictures over HTTP."""

import time
from collections import deque

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.errors import RigError
from nirscene.device.settings import CameraSettings
from nirscene.device.sources.decoded import DecodedSource
from nirscene.device.sources.logins import refuse_during_pause
from nirscene.device.sources.receiver import Receiver
from nirscene.device.sources.rtsp import RtspReceiver
from nirscene.device.sources.usb import UsbReceiver

PICTURE_DEADLINE_S = 20.0
UNDECODABLE_S = 7.0  # for how long packets may give no whole picture before that is a fault
KEYFRAME_WAIT_S = 15.0  # likewise, for how long a stream may run without a keyframe to start from
_LONGEST_KEYFRAME_WAIT_S = 300.0  # by then, connecting again is the better hope
_EXPOSURE_WAIT_S = 4.0  # at most, and so the wait in a room that really is dark
_SETTLED_LOOKS = 3  # in a row, `_POLL_S` apart, show that the exposure has settled
_SETTLED_SHARE = 0.03  # of the brightness, by which those looks may differ
_POLL_S = 0.25


class StreamCamera(DecodedSource):
    """Its deadlines are on the real clock, and hold even where a driver or a name lookup hangs."""

    _receiver: Receiver | None = None

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        """The newest frame, once a packet has arrived after this call."""
        if self._receiver is None and self.settings.camera.kind == "usb":
            self._wait_for_exposure()
        # A snapshot may have been taken as early as the answer before it.
        return self._pair_after(packets=2 if asked and self._listening().polls else 1)

    def glance(self) -> Glance | None:
        backlog = self._listening().backlog
        if frame := backlog.worth_a_glance():
            return Glance(self._picture_of(frame, backlog.pixel_aspect))
        self._check_decoding(backlog.undecodable_s, backlog.keyframe_wait_s, UNDECODABLE_S)
        return None

    def recover(self, error: RigError) -> None:
        """A connection that is waiting for a keyframe stays, or a seldom one might never be met."""
        waited_s = self._receiver.backlog.keyframe_wait_s if self._receiver else 0
        if error.layer != "keyframe" or waited_s > _LONGEST_KEYFRAME_WAIT_S:
            self.close()

    def close(self) -> None:
        receiver, self._receiver = self._receiver, None
        if receiver:
            receiver.close()

    def _listening(self) -> Receiver:
        """The receiver, or the reason why it hears nothing."""
        receiver = self._receiver = self._receiver or _receiver_for(self.settings.camera)
        receiver.check()
        return receiver

    def _pair_after(self, packets: int) -> CapturedPair:
        receiver, began_s = self._listening(), time.monotonic()
        backlog, wanted = receiver.backlog, receiver.arrivals + packets
        while (waited_s := time.monotonic() - began_s) < PICTURE_DEADLINE_S:
            receiver.arrived.wait(_POLL_S)
            receiver.arrived.clear()
            receiver.check()
            if receiver.arrivals >= wanted and (frame := backlog.newest()):
                return self._pair_of(frame, backlog.pixel_aspect)
            undecodable_s = min(backlog.undecodable_s, waited_s)
            self._check_decoding(undecodable_s, backlog.keyframe_wait_s, KEYFRAME_WAIT_S)
        self._check_decoding(backlog.undecodable_s, backlog.keyframe_wait_s, 0)
        raise receiver.explain_silence(PICTURE_DEADLINE_S)

    def _check_decoding(self, undecodable_s: float, keyframe_wait_s: float, limit_s: float) -> None:
        """Raise the reason why packets that arrive give no picture, once it has lasted."""
        name = f"The camera at {self.settings.camera.shown_source}"
        if keyframe_wait_s > limit_s:
            problem = f"{name} sends video, but has not yet sent a keyframe to start from"
            fix = "Set its keyframe (I-frame) interval to two seconds, and any smart codec off"
            raise RigError("keyframe", problem, fix)
        if undecodable_s > UNDECODABLE_S and not keyframe_wait_s:
            problem = f"{name} sends pictures that are damaged or cannot be decoded"
            raise RigError("camera", problem, "Restart it, and check its signal and its codec")

    def _wait_for_exposure(self) -> None:
        """A webcam's first frames are dark, until it has found its exposure."""
        levels: deque[float] = deque(maxlen=_SETTLED_LOOKS)
        pair = self._pair_after(packets=1)
        deadline_s = time.monotonic() + _EXPOSURE_WAIT_S
        while time.monotonic() < deadline_s:
            levels.append(float(pair.rgb.mean()))  # 0 if it is too dark
            spread = max(levels) - min(levels)
            if len(levels) == _SETTLED_LOOKS and spread < _SETTLED_SHARE * max(levels):
                return
            time.sleep(_POLL_S)
            pair = self._pair_after(packets=1)


def _receiver_for(camera: CameraSettings) -> Receiver:
    if camera.kind == "usb":
        return UsbReceiver(camera)
    refuse_during_pause(camera)
    if camera.source.startswith("rtsp"):
        return RtspReceiver(camera)
    from nirscene.device.sources.http import HttpReceiver  # only these cameras need its memory

    return HttpReceiver(camera)

"""A USB camera, an RTSP stream, or MJPEG or still pictures over HTTP."""

import time

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.errors import RigError
from nirscene.device.sources.decoded import DecodedSource
from nirscene.device.sources.receiver import SILENCE_S, Receiver

PICTURE_DEADLINE_S = 15.0  # to connect, and wait for a keyframe: they can be ten seconds apart
_POLL_S = 0.25


class StreamCamera(DecodedSource):
    """Its deadlines are on the real clock, and hold even where a driver or a name lookup hangs."""

    _receiver: Receiver | None = None

    def take(self, *, asked: bool = False, back_to_back: bool = False) -> CapturedPair:
        """The newest frame, once a packet has arrived after this call."""
        deadline_s = time.monotonic() + PICTURE_DEADLINE_S
        self._listening().arrived.clear()
        while time.monotonic() < deadline_s:
            receiver = self._listening()
            if receiver.arrived.wait(_POLL_S):
                receiver.arrived.clear()
                if frame := receiver.backlog.newest():
                    return self._pair_of(frame)
        raise self._silent(f"no whole picture for {PICTURE_DEADLINE_S:.0f} s")

    def glance(self) -> Glance | None:
        frame = self._listening().backlog.worth_a_glance()
        return Glance(self._picture_of(frame)) if frame else None

    def close(self) -> None:
        receiver, self._receiver = self._receiver, None
        if receiver:
            receiver.close()

    def _listening(self) -> Receiver:
        """The receiver, or the reason why it hears nothing."""
        receiver = self._receiver = self._receiver or Receiver(self.settings.camera)
        if receiver.failure:
            raise receiver.failure
        if receiver.heard_s is not None and time.monotonic() - receiver.heard_s > SILENCE_S:
            raise self._silent(f"nothing for {SILENCE_S:.0f} s")
        return receiver

    def _silent(self, what: str) -> RigError:
        camera = self.settings.camera
        problem = f"The camera at {camera.shown_source} has sent {what}"
        layer = "network" if camera.kind == "network" else "stall"
        return RigError(layer, problem, "Check its power and its connection")

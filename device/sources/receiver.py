"""A thread that reads a USB or network camera as fast as it sends, so that nothing queues up."""

import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from threading import Event, Thread
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from nirscene.device.address import without_secrets_of
from nirscene.device.errors import RigError
from nirscene.device.settings import CameraSettings
from nirscene.device.sources.backlog import Backlog
from nirscene.pipeline.decoding import prepared

SILENCE_S = 5.0  # the longest wait for a connection, or for a stream's next packet
ATTEMPT_EVERY_S = 0.5  # at most; and so the time between snapshots
# By default FFmpeg studies a stream for five seconds before it gives a packet.
QUICK_START = {"analyzeduration": "100000", "fpsprobesize": "0"}


class SetbackError(RigError):
    """A fault that the next attempt may not meet, so it is reported only if it lasts."""


class Receiver(ABC):
    """Fills `backlog` from when it is made until it is closed or fails."""

    def __init__(self, camera: CameraSettings) -> None:
        self.backlog = Backlog()
        self.arrived = Event()  # set at each packet, and on failure
        self.arrivals = 0  # packets so far
        self.polls = False  # whether each picture has to be asked for
        self._camera, self._name = camera, f"The camera at {camera.shown_source}"
        self._heard_s: float | None = None  # when the last packet came
        self._setback: RigError | None = None  # since then
        self._failure: RigError | None = None
        self._closing = Event()
        self._thread = Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """The thread ends at its next packet or timeout. A working camera is free on return."""
        self._closing.set()
        self._thread.join(1)

    def check(self) -> None:
        """Raise the reason why nothing arrives, if there is one."""
        if self._failure:
            raise self._failure
        if self._heard_s is not None and time.monotonic() - self._heard_s > self._patience_s:
            raise self.explain_silence(self._patience_s)

    def explain_silence(self, seconds: float) -> RigError:
        fault = self._setback or self._silent(seconds)
        fault.unnoticed_s = seconds
        return fault

    @property
    def _patience_s(self) -> float:
        """For how long after a packet the camera may be silent."""
        return SILENCE_S

    @abstractmethod
    def _receive(self) -> None:
        """Make one attempt: `_deliver` packets until they end or the receiver is closed."""

    def _gives_up(self, misses: int) -> bool:
        """Whether that many attempts in a row that brought nothing make a failure."""
        return misses > 0

    def _run(self) -> None:
        try:
            self._keep_receiving()
        except RigError as error:
            self._failure = error
        except Exception as error:  # not chained, since a traceback would repeat the address
            cause = f"{type(error).__name__}: {without_secrets_of(self._camera.source, str(error))}"
            problem = f"{self._name} could not be read because of an unexpected error ({cause})"
            self._failure = RigError("camera", problem, "If it lasts, report it as a bug")
        self.arrived.set()

    def _keep_receiving(self) -> None:
        misses = 0
        while not self._closing.is_set():
            began_s, arrivals = time.monotonic(), self.arrivals
            try:
                self._receive()
            except SetbackError as error:
                self._setback = error
            else:
                self._setback = self._no_picture() if self.arrivals == arrivals else None
            misses = misses + 1 if self.arrivals == arrivals else 0
            if self._setback and self._gives_up(misses):
                raise self._setback
            self._closing.wait(began_s + ATTEMPT_EVERY_S - time.monotonic())

    def _play(self, container: InputContainer) -> None:
        """Deliver the packets of its first video stream."""
        for stream in container.streams.video[:1]:
            if stream.codec_context is None:
                problem = f"{self._name} sends video of a kind that there is no decoder for"
                raise RigError("camera", problem, "Set the camera to H.264, H.265 or MJPEG")
            decoder = prepared(stream.codec_context)
            for packet in self._packets(container, stream):
                if self._closing.is_set():
                    return
                if packet.size:  # an empty one marks the end
                    self._deliver(decoder, packet)

    def _packets(
        self, container: InputContainer, stream: VideoStream
    ) -> "Iterator[av.Packet[Any]]":
        return container.demux(stream)

    def _deliver(self, decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> None:
        self.backlog.add(decoder, packet)
        self._note_arrival()

    def _note_arrival(self) -> None:
        self._heard_s, self._setback = time.monotonic(), None
        self.arrivals += 1
        self.arrived.set()

    def _silent(self, seconds: float) -> SetbackError:
        layer = "network" if self._camera.kind == "network" else "stall"
        problem = f"{self._name} has sent nothing for {seconds:.0f} s"
        return SetbackError(layer, problem, "Check its power and its connection, or restart it")

    def _no_picture(self) -> SetbackError:
        fix = "Set `camera.source` to its video stream or snapshot, not to its web page or settings"
        return SetbackError("camera", f"{self._name} sends no picture that can be read", fix)

    def _connection_failed(self, error: OSError) -> SetbackError:
        if isinstance(error, ssl.SSLCertVerificationError):
            problem = f"{self._name} has a certificate that is not trusted ({error.verify_message})"
            fix = "If it is of the camera's own making, turn `camera.verify_tls` off"
            return SetbackError("network", problem, fix)
        return self._unreachable(error.strerror or "no answer in time")

    def _unreachable(self, cause: str | None) -> SetbackError:
        fix = "Check that it is switched on and connected, and check `camera.source`"
        return SetbackError("network", f"{self._name} cannot be reached ({cause})", fix)

    def _declined(self, answer: str | None) -> SetbackError:
        fix = "Check the path in `camera.source`, and that the camera has no more viewers than it "
        fix += "can serve"
        return SetbackError("network", f"{self._name} gives no picture ({answer})", fix)

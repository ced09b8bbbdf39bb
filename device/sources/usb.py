"""A USB camera, read through FFmpeg's Video4Linux input."""

import errno
from collections.abc import Iterator
from typing import Any

import av
from av.container import Flags, InputContainer
from av.video.stream import VideoStream

from nirscene.device.errors import RigError
from nirscene.device.sources.receiver import SILENCE_S, Receiver
from nirscene.pipeline.decoding import open_video

_ASK_AGAIN_S = 0.02
# A blocking read ignores its timeout, and would hold a stalled camera for ever. A packet that
# FFmpeg kept from its first look at the stream would outlive the driver's buffer.
_FLAGS = Flags.non_block.value | Flags.no_buffer.value


class UsbReceiver(Receiver):
    """Any error is a failure, so that whoever opens the camera again waits for its exposure."""

    def _receive(self) -> None:
        width = self._camera.width_px  # the driver takes the nearest size that the camera has
        options = {"video_size": f"{width}x{width * 3 // 4}", "fflags": str(_FLAGS)}
        try:
            with open_video(self._camera.source, options, "v4l2", SILENCE_S) as container:
                self._play(container)
        except av.FFmpegError as error:
            raise self._explain(error) from None

    def _packets(
        self, container: InputContainer, stream: VideoStream
    ) -> "Iterator[av.Packet[Any]]":
        while not self._closing.is_set():
            try:
                yield from map(_copied, container.demux(stream))
                return
            except BlockingIOError:  # no frame is ready
                self._closing.wait(_ASK_AGAIN_S)

    def _explain(self, error: av.FFmpegError) -> RigError:
        if error.errno == errno.EBUSY:
            problem = f"{self._name} is in use by another program"
            return RigError("busy", problem, "Stop that program")
        if error.errno == errno.EACCES:
            fix = "Run `sudo usermod -aG video $USER` and log in again"
            return RigError("permissions", f"{self._name} may not be opened", fix)
        if error.errno == errno.EINVAL or isinstance(error, av.InvalidDataError):
            return self._no_picture()
        if isinstance(error, av.ExitError):
            return self.explain_silence(SILENCE_S)
        what = "was lost" if self.arrivals else "cannot be opened"
        fix = "Plug it in again, and check `camera.source`"
        return RigError("camera", f"{self._name} {what} ({error.strerror})", fix)


def _copied(packet: "av.Packet[Any]") -> "av.Packet[Any]":
    """The original points into the driver's buffer, which is unmapped when the camera closes."""
    copy: av.Packet[Any] = av.Packet(packet.size)
    if packet.size:
        copy.update(packet)
    copy.is_keyframe = packet.is_keyframe
    return copy

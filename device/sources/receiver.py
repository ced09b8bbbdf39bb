"""A thread that reads a USB or network camera as fast as it sends, so that nothing queues up."""

import errno
import ssl
import time
from threading import Event, Thread

import av
from av.container import InputContainer

from nirscene.device.errors import RigError
from nirscene.device.settings import CameraSettings
from nirscene.device.sources.backlog import Backlog
from nirscene.device.sources.decoded import ANY_TAGS, DECODER_OPTIONS

SILENCE_S = 5.0  # the longest wait for a camera's answer, or for its next packet
REOPEN_AFTER_S = 0.5  # and so the time between still pictures

_NETWORK_OPTIONS = {
    # Whatever a server answers, it cannot lead to a playlist, and through that to a local file.
    "protocol_whitelist": "http,https,tcp,tls,rtp,udp",
    "format_whitelist": "rtsp,mpjpeg,mjpeg,mpegts,flv,image2,jpeg_pipe,png_pipe,webp_pipe",
    "rtsp_flags": "prefer_tcp",  # a packet lost over UDP smears the picture
    "allowed_media_types": "video",
    # By default FFmpeg studies a stream for five seconds before it gives a packet.
    "analyzeduration": "100000",
    "fpsprobesize": "0",
}


class Receiver:
    """Fills `backlog` from when it is made until it is closed or fails."""

    def __init__(self, camera: CameraSettings) -> None:
        self.backlog = Backlog()
        self.arrived = Event()  # set at each packet, and on failure
        self.heard_s: float | None = None  # when the last packet came
        self.failure: RigError | None = None
        self._camera = camera
        self._closing = Event()
        self._thread = Thread(target=self._run, name="camera", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """The thread ends at its next packet or timeout. A working camera is free on return."""
        self._closing.set()
        self._thread.join(1)

    def _run(self) -> None:
        # A still picture is a stream that ends after one frame, and a dropped connection is worth
        # a second try. So only an attempt that brings nothing is a failure.
        while not self._closing.is_set():
            heard_s, cause = self.heard_s, None
            try:
                self._receive()
            except (av.FFmpegError, OSError) as error:
                cause = error
            if self.heard_s == heard_s:
                self.failure = _explain(cause, self._camera)
                self.arrived.set()
                return
            self._closing.wait(REOPEN_AFTER_S)

    def _receive(self) -> None:
        with _open(self._camera) as container:
            for stream in container.streams.video[:1]:
                if (decoder := stream.codec_context) is None:  # FFmpeg has none for this codec
                    return
                decoder.options, decoder.thread_count = dict(DECODER_OPTIONS), 1
                for packet in container.demux(stream):
                    if self._closing.is_set():
                        return
                    if packet.size:  # an empty one marks the end
                        self.backlog.add(decoder, packet)
                        self.heard_s = time.monotonic()
                        self.arrived.set()


def _open(camera: CameraSettings) -> InputContainer:
    if camera.kind == "usb":  # the driver takes the nearest size that the camera has
        container_format = "v4l2"
        options = {"video_size": f"{camera.width_px}x{camera.width_px * 3 // 4}"}
    else:
        container_format = None
        options = _NETWORK_OPTIONS | {"tls_verify": str(int(camera.verify_tls))}
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
    container: InputContainer = av.open(
        camera.source,
        format=container_format,
        container_options=options,
        options=dict(DECODER_OPTIONS),
        timeout=SILENCE_S,
        **ANY_TAGS,
    )
    return container


def _explain(error: av.FFmpegError | OSError | None, camera: CameraSettings) -> RigError:
    """Uses `strerror` alone, because the whole error repeats the address, password and all."""
    name = f"The camera at {camera.shown_source}"
    if error is None or isinstance(error, av.InvalidDataError) or error.errno == errno.EINVAL:
        fix = "Set `camera.source` to its video stream or snapshot, not to its web page or settings"
        return RigError("camera", f"{name} sends no picture that can be read", fix)
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        fix = "Give the user and password in `camera.source`, as in rtsp://USER:PASSWORD@HOST/PATH"
        return RigError("login", f"{name} refused the login", fix)
    cause = "no answer in time" if isinstance(error, av.ExitError) else error.strerror
    if camera.kind == "network":
        fix = "Check that it is switched on and connected, and check `camera.source`"
        if camera.verify_tls and camera.source.startswith(("https", "rtsps")):
            fix += ". If it has a certificate of its own making, turn `camera.verify_tls` off"
        return RigError("network", f"{name} cannot be reached ({cause})", fix)
    if error.errno == errno.EBUSY:
        return RigError("busy", f"{name} is in use by another program", "Stop that program")
    if error.errno == errno.EACCES:
        fix = "Run `sudo usermod -aG video $USER` and log in again"
        return RigError("permissions", f"{name} may not be opened", fix)
    fix = "Plug it in again, and check `camera.source`"
    return RigError("camera", f"{name} cannot be opened ({cause})", fix)

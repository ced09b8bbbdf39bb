"""An RTSP stream, read by FFmpeg."""

import socket
import ssl
import time
from urllib.parse import urlsplit

import av

from nirscene.device.errors import RigError
from nirscene.device.sources.logins import note_refusal
from nirscene.device.sources.receiver import QUICK_START, SILENCE_S, Receiver, SetbackError
from nirscene.pipeline.decoding import open_video

_RTSPS_PORT = 322
_OPTIONS = QUICK_START | {
    "protocol_whitelist": "tcp,tls,rtp,udp",  # whatever a server answers, it leads to no local file
    "rtsp_flags": "prefer_tcp",  # a packet lost over UDP smears the picture
    "allowed_media_types": "video",
}


class RtspReceiver(Receiver):
    """A dropped connection gets one more try before it is a failure."""

    def _receive(self) -> None:
        options, self._began_s = dict(_OPTIONS), time.monotonic()
        if self._camera.source.startswith("rtsps"):
            options["tls_verify"] = str(int(self._camera.verify_tls))
            if authorities := ssl.get_default_verify_paths().cafile:
                options["ca_file"] = authorities
            if self._camera.verify_tls:
                self._check_certificate()
        try:
            with open_video(self._camera.source, options, "rtsp", SILENCE_S) as container:
                self._play(container)
        except av.FFmpegError as error:
            raise self._explain(error) from None

    def _no_picture(self) -> SetbackError:
        """FFmpeg reports a camera that it gave up waiting for as it does one that sent nonsense."""
        has_timed_out = time.monotonic() - self._began_s >= SILENCE_S
        return self._silent(SILENCE_S) if has_timed_out else super()._no_picture()

    def _check_certificate(self) -> None:
        """Before release 8 FFmpeg ignores `tls_verify` for RTSP, and since then gives no reason."""
        parts = urlsplit(self._camera.source)
        try:
            with socket.create_connection(
                (parts.hostname, parts.port or _RTSPS_PORT), SILENCE_S
            ) as connection:
                tls = ssl.create_default_context()
                tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as FFmpeg, for home-made authorities
                tls.wrap_socket(connection, server_hostname=parts.hostname).close()
        except OSError as error:
            raise self._connection_failed(error) from None

    def _explain(self, error: av.FFmpegError) -> RigError:
        """Uses `strerror` alone, because the whole error repeats the address, password and all."""
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return note_refusal(self._camera)
        if isinstance(error, av.HTTPClientError | av.HTTPServerError):  # RTSP has HTTP's statuses
            return self._declined(error.strerror)
        if isinstance(error, av.InvalidDataError):
            return self._no_picture()
        cause = "no answer in time" if isinstance(error, av.ExitError) else error.strerror
        return self._unreachable(cause)

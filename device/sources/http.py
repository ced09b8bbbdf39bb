"""Snapshots and streams over HTTP. FFmpeg sees only the bytes, never the address."""

import logging
import re
import ssl
import time
import warnings
from collections.abc import Iterator
from http import HTTPStatus
from http.client import responses
from threading import Event
from typing import Any, cast
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import av
import requests
import urllib3
from requests.auth import HTTPBasicAuth, HTTPDigestAuth

from nirscene.device.errors import RigError
from nirscene.device.settings import CameraSettings
from nirscene.device.sources.freshness import Freshness
from nirscene.device.sources.logins import note_refusal
from nirscene.device.sources.receiver import QUICK_START, SILENCE_S, Receiver, SetbackError
from nirscene.pipeline.decoding import open_video, prepared

MAX_PICTURE_BYTES = 32 << 20
ANSWER_S = 10.0  # some servers wait for a keyframe before they make a snapshot
SNAPSHOT_SILENCE_S = 15.0  # room for one answer that never comes, and a slow one after it
_TRIES = 3  # in a row, since a busy camera declines a snapshot now and then
_READ_BYTES = 1 << 16
_PICTURE_STARTS = {
    "mjpeg": re.compile(rb"\xff\xd8"),
    "png": re.compile(rb"\x89PNG"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
_START_BYTES = 12
_STREAM_OPTIONS = QUICK_START | {
    # Whatever a server answers, it cannot be a playlist that leads to a local file.
    "format_whitelist": "mpjpeg,mjpeg,mpegts,flv,jpeg_pipe,png_pipe,webp_pipe",
}
_CONNECTION_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)

logging.getLogger("urllib3").propagate = False  # its lines repeat the address
# Certificates go unchecked only where the user has asked for that.
warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)


class HttpReceiver(Receiver):
    """Asks again whenever an answer ends, which a snapshot does after one picture."""

    def __init__(self, camera: CameraSettings) -> None:
        self._session = _Session(camera)
        self._decoders: dict[str, av.VideoCodecContext] = {}
        self._freshness = Freshness()
        self._body: _Body | None = None
        super().__init__(camera)

    @property
    def _patience_s(self) -> float:
        return SNAPSHOT_SILENCE_S if self.polls else super()._patience_s

    def _gives_up(self, misses: int) -> bool:
        heard_lately = self._heard_s is not None and time.monotonic() - self._heard_s < SILENCE_S
        return misses >= _TRIES and not heard_lately

    def _keep_receiving(self) -> None:
        with self._session:
            super()._keep_receiving()

    def _receive(self) -> None:
        try:
            with self._session.ask() as answer:
                if answer.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    raise note_refusal(self._camera)
                if not answer.ok:  # the server's own wording might repeat the address
                    status = f"{answer.status_code} {responses.get(answer.status_code, '')}"
                    raise self._declined(f"it answers {status.strip()}")
                self._read(answer)
        except _CONNECTION_ERRORS as error:
            raise self._explain(error) from None

    def _read(self, answer: requests.Response) -> None:
        body = self._body = _Body(answer, self._closing)
        codec = _snapshot_codec(body.start, answer)
        if codec:
            self.polls = True
            content = b"".join(iter(body.read, b""))
            self._check_whole(body)
            self._deliver_snapshot(codec, content, answer)
            return
        try:
            with open_video(body, _STREAM_OPTIONS) as container:
                self._play(container)
        except av.FFmpegError:
            self._check_whole(body)
            raise self._no_picture() from None
        self._check_whole(body)

    def _check_whole(self, body: "_Body") -> None:
        if body.picture_bytes > MAX_PICTURE_BYTES:
            problem = f"{self._name} sent a picture of more than {MAX_PICTURE_BYTES >> 20} MB"
            raise RigError("camera", problem, "Restart the camera, or choose a smaller stream")
        if body.error:
            raise body.error

    def _deliver_snapshot(self, codec: str, content: bytes, answer: requests.Response) -> None:
        self._freshness.note(content, answer.headers)
        if self._freshness.frozen:
            problem = f"{self._name} is frozen: its snapshot has not been renewed for minutes"
            fix = "Restart the camera, or whatever saves its snapshots"
            raise RigError("stall", problem, fix, self._freshness.unchanged_s)
        if codec not in self._decoders:
            decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
            self._decoders[codec] = prepared(decoder)
        packet: av.Packet[Any] = av.Packet(content)
        packet.is_keyframe = True
        self._deliver(self._decoders[codec], packet)

    def _deliver(self, decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> None:
        assert self._body is not None
        if self._body.picture_bytes > MAX_PICTURE_BYTES:
            return
        self._body.picture_bytes = 0
        # Some cameras, such as the ESP32, hand over the picture that they took after the request
        # before, however long ago that was.
        may_be_old = not self.arrivals and decoder.name in _PICTURE_STARTS
        if may_be_old or self._freshness.in_doubt:
            self._note_arrival()
        else:
            super()._deliver(decoder, packet)

    def _explain(self, error: Exception) -> SetbackError:
        """Uses none of the library's own words, because they repeat the address."""
        for cause in _causes(error):
            if isinstance(cause, TimeoutError) or (isinstance(cause, OSError) and cause.errno):
                return self._connection_failed(cause)
        if isinstance(error, requests.TooManyRedirects | requests.exceptions.InvalidSchema):
            return self._declined("it redirects to none")
        return self._declined("its answer breaks off, or is not HTTP")


class _Session(requests.Session):
    """Requests to one camera, logged in by whichever of digest and basic it asks for."""

    def __init__(self, camera: CameraSettings) -> None:
        super().__init__()
        parts = urlsplit(camera.source)
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._login = parts.username or "", parts.password or ""
        if any(self._login):  # digest first: it sends nothing until it is asked to
            self.auth = HTTPDigestAuth(*map(unquote, self._login))
        self.trust_env = False  # a proxy meant for the internet must not see the camera
        self.verify = camera.verify_tls and (ssl.get_default_verify_paths().cafile or True)
        self.headers.update({"Accept-Encoding": "identity", "Cache-Control": "no-cache"})

    def ask(self) -> requests.Response:
        """The answer, with its body still to be read."""
        answer = self.get(self._url, stream=True, timeout=(SILENCE_S, ANSWER_S))
        if (
            answer.status_code == HTTPStatus.UNAUTHORIZED
            and isinstance(self.auth, HTTPDigestAuth)
            and "Authorization" not in answer.request.headers
        ):
            answer.close()
            self.auth = HTTPBasicAuth(*map(unquote_to_bytes, self._login))
            return self.ask()
        return answer


class _Body:
    """An answer as a file, which ends early at an error, on closing, or in too large a picture."""

    def __init__(self, answer: requests.Response, closing: Event) -> None:
        self.start = answer.raw.read(_START_BYTES, decode_content=True)
        self.picture_bytes = 0  # read since its reader last set this to zero
        self.error: Exception | None = None  # kept, since PyAV would print one that was raised
        self._raw, self._closing, self._unread = answer.raw, closing, self.start

    def read(self, size: int = _READ_BYTES) -> bytes:
        """What has arrived, without waiting for all of `size`."""
        if self.error or self._closing.is_set() or self.picture_bytes > MAX_PICTURE_BYTES:
            return b""
        content, self._unread = self._unread[:size], self._unread[size:]
        try:
            content = content or self._raw.read1(size, decode_content=True)
        except _CONNECTION_ERRORS as error:
            self.error = error
        self.picture_bytes += len(content)
        return content


def _snapshot_codec(start: bytes, answer: requests.Response) -> str | None:
    """The codec of an answer that is one picture. A bare run of JPEGs has no length."""
    headers = answer.headers
    if "Content-Length" in headers or headers.get("Content-Type", "").lower().startswith("image/"):
        return next((name for name, mark in _PICTURE_STARTS.items() if mark.match(start)), None)
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__

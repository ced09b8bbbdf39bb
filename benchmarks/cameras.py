"""Network cameras on loopback, and video files, that show whatever picture they are given."""

import base64
import hashlib
import json
import shutil
import subprocess
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from threading import Event, Thread
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import av
import cv2
import numpy as np

from benchmarks.common import free_ports

USER, PASSWORD = "viewer", "s3cret@word"
LOGIN = f"{USER}:{quote(PASSWORD)}"
MJPEG = {"Content-Type": "multipart/x-mixed-replace; boundary=frame"}
_NONCE = "5f3a9c"
_NOISE_LEVELS = 2  # of 255, as from a small sensor by day


def can_serve_rtsp():
    return shutil.which("mediamtx") and shutil.which("ffmpeg")


class _Camera:
    """Use it in a `with` block. `stop` and `start` are a power cut and its end."""

    def __init__(self, rgb):
        [self.port] = free_ports(1)
        self.show(rgb)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class RtspCamera(_Camera):
    """mediamtx, fed with H.264 by ffmpeg. A new size of picture applies from the next `start`.

    `encoding` holds further options for ffmpeg.
    """

    def __init__(self, rgb, folder, frames_per_s=15, keyframe_s=2, b_frames=0, encoding=""):
        super().__init__(rgb)
        self.url = f"rtsp://{LOGIN}@127.0.0.1:{self.port}/gate"
        self._frames_per_s, self._processes = frames_per_s, []
        self._encoding = f"-g {round(keyframe_s * frames_per_s)} -bf {b_frames} -sc_threshold 0"
        self._encoding += f" {encoding}"
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": rights}],
            "paths": {"gate": {}},
        }
        self._settings = folder / "mediamtx.yml"
        self._settings.write_text(json.dumps(settings))

    def offer_tls(self, certificate, key):
        """From the next `start`. Returns the address."""
        [port] = free_ports(1)
        tls = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
        tls |= {"rtspServerCert": str(certificate), "rtspServerKey": str(key)}
        self._settings.write_text(json.dumps(json.loads(self._settings.read_text()) | tls))
        return f"rtsps://{LOGIN}@127.0.0.1:{port}/gate"

    def show(self, rgb):
        self._size = f"{rgb.shape[1]}x{rgb.shape[0]}"
        self._frames = cycle(self.with_noise(rgb))

    @staticmethod
    def with_noise(rgb):
        yuv, random = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.random.default_rng(0)
        noises = _NOISE_LEVELS * random.standard_normal((7, *yuv.shape), np.float32)
        return [np.clip(yuv + noise, 0, 255).round().astype(np.uint8) for noise in noises]

    def start(self):
        """Returns once the stream can be played."""
        server = self._spawn(["mediamtx", self._settings], stdout=subprocess.PIPE)
        _wait_for_line(server, b"listener opened")
        encode = (
            f"ffmpeg -v quiet -f rawvideo -pix_fmt yuv420p -s {self._size} -r {self._frames_per_s} "
            f"-probesize 32 -i - -c:v libx264 -preset superfast -tune zerolatency {self._encoding} "
            f"-maxrate 4M -bufsize 8M -f rtsp -rtsp_transport tcp {self.url}"
        )
        encoder = self._spawn(encode.split(), stdin=subprocess.PIPE)
        Thread(target=self._feed, args=(encoder.stdin,), daemon=True).start()
        _wait_for_line(server, b"is publishing")
        Thread(target=list, args=(server.stdout,), daemon=True).start()  # or its log would block it

    def stop(self):
        while self._processes:
            process = self._processes.pop(0)
            process.kill()
            process.wait()

    def _spawn(self, command, **pipes):
        self._processes.append(subprocess.Popen(command, cwd=self._settings.parent, **pipes))
        return self._processes[-1]

    def _feed(self, pipe):
        next_s = time.monotonic()
        with suppress(BrokenPipeError), pipe:
            while True:
                pipe.write(next(self._frames).data)
                next_s += 1 / self._frames_per_s
                time.sleep(max(next_s - time.monotonic(), 0))


def _wait_for_line(server, text):
    log = []
    for line in server.stdout:
        if text in line:
            return
        log.append(line)
    raise RuntimeError(f"mediamtx ended: {log}")


class HttpCamera(_Camera):
    """Serves `still.jpg`, `video` (MJPEG), `raw` (YUYV, as a USB camera gives) and `pages`.

    A page is bytes, or a function that answers through the `_Handler` that it is given.
    """

    def __init__(self, rgb, tls=None):
        super().__init__(rgb)
        self.url = f"{'https' if tls else 'http'}://{LOGIN}@127.0.0.1:{self.port}/"
        self.pages, self.frozen, self._tls = {}, False, tls
        self.password, self.digest = PASSWORD, False
        self.wrong_logins = 0

    def show(self, rgb):
        self.jpeg = cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()
        self.raw = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUYV).tobytes()

    def start(self):
        self._server = server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        if self._tls:
            server.socket = self._tls.wrap_socket(server.socket, server_side=True)
        server.camera, server.stopping = self, Event()
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera, name = self.server.camera, self.path[1:].partition("?")[0]
        page = ({"still.jpg": camera.jpeg} | camera.pages).get(name)
        with suppress(OSError):  # the viewer has left
            if not self._is_logged_in(camera):
                camera.wrong_logins += "Authorization" in self.headers
                digest = f'Digest realm="camera", nonce="{_NONCE}", qop="auth"'
                challenge = digest if camera.digest else 'Basic realm="camera"'
                self.send(b"", {"WWW-Authenticate": challenge}, 401)
            elif callable(page):
                page(self)
            elif page is not None:
                self.send(page)
            elif name == "video":
                self.begin(MJPEG)
                self._stream(lambda: mjpeg_part(camera.jpeg))
            elif name == "raw":
                self.begin({})
                self._stream(lambda: camera.raw)
            else:
                self.send_error(404)

    def begin(self, headers, status=200):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def send(self, content, headers=None, status=200):
        self.begin({"Content-Length": len(content)} | (headers or {}), status)
        self.wfile.write(content)

    def _is_logged_in(self, camera):
        kind, _, proof = self.headers.get("Authorization", "").partition(" ")
        if kind != ("Digest" if camera.digest else "Basic"):
            return False
        if kind == "Basic":
            return base64.b64decode(proof) == f"{USER}:{camera.password}".encode()
        fields = parse_keqv_list(parse_http_list(proof))
        secret, request = _md5(USER, "camera", camera.password), _md5("GET", self.path)
        expected = _md5(secret, _NONCE, fields["nc"], fields["cnonce"], "auth", request)
        return fields["response"] == expected

    def _stream(self, frame):
        while not self.server.stopping.wait(0.05):
            if not self.server.camera.frozen:
                self.wfile.write(frame())

    def log_message(self, *_):
        pass


def _md5(*fields):
    return hashlib.md5(":".join(fields).encode()).hexdigest()


def mjpeg_part(jpeg):
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
    return head + jpeg + b"\r\n"


def write_video(path, scenes, frames_per_s=5):
    """H.264 of `scenes`, each an `(rgb, seconds)`."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", frames_per_s, {"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = scenes[0][0].shape[:2]
        for rgb, seconds in scenes:
            for _ in range(round(seconds * frames_per_s)):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
    return path

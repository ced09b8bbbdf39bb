"""A real Mosquitto on loopback, and a client that reads it as Home Assistant would."""

import getpass
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.web.running import eventually

USER, PASSWORD = "camera", "*pa:ss #wörd"


def _free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]


def find_mosquitto():
    return shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


class Mosquitto:
    def __init__(self, program, folder):
        folder.mkdir()
        self.port, self.tls_port = _free_ports()
        self._command = [program, "-c", folder / "conf"]
        certificate = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key "
            "-out cert -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        )
        for command in (
            certificate.split(),
            ["mosquitto_passwd", "-c", "-b", "users", USER, PASSWORD],
        ):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        self.certificate = (folder / "cert").read_text()
        (folder / "conf").write_text(
            f"user {getpass.getuser()}\npassword_file {folder}/users\nlog_dest none\n"
            f"listener {self.tls_port} 127.0.0.1\ncertfile {folder}/cert\nkeyfile {folder}/key\n"
            f"listener {self.port} 127.0.0.1\n"
        )
        self.settings = {"host": "127.0.0.1", "port": self.port, "device": "shed"}
        self.settings |= {"username": USER, "password": PASSWORD}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen(self._command)
        eventually(self._listens)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @contextmanager
    def listener(self):
        """`.seen` holds each topic's payload; an empty one deletes the topic."""
        client = Client(CallbackAPIVersion.VERSION2)
        client.seen, client.retained = {}, set()

        def on_message(_, __, message):
            if message.retain:
                client.retained.add(message.topic)
            seen = client.seen | {message.topic: message.payload.decode()}
            client.seen = {topic: payload for topic, payload in seen.items() if payload}

        client.on_message = on_message
        client.username_pw_set(USER, PASSWORD)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        try:
            yield client
        finally:
            client.disconnect()
            client.loop_stop()

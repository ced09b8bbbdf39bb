"""A real Mosquitto on loopback, and a client that reads it as Home Assistant would."""

import getpass
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from threading import Event

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.common import free_ports

USER, PASSWORD = "camera", "*pa:ss #wörd"
_PATIENCE_S = 90


def find_mosquitto():
    return shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


class Mosquitto:
    def __init__(self, program, folder):
        folder.mkdir()
        self.port, self.tls_port = free_ports(2)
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
        self._access_list = folder / "access"
        self._access_list.write_text(f"user {USER}\ntopic readwrite #\n")
        self.certificate = (folder / "cert").read_text()
        (folder / "conf").write_text(
            f"user {getpass.getuser()}\npassword_file {folder}/users\nlog_dest none\n"
            f"acl_file {self._access_list}\n"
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
        deadline_s = time.monotonic() + _PATIENCE_S
        while not self._listens():
            assert time.monotonic() < deadline_s, "Mosquitto did not start"
            time.sleep(0.02)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def allow(self, *rules):
        """Replace the user's access list, with rules such as `read #`."""
        self._access_list.write_text(f"user {USER}\n" + "".join(f"topic {r}\n" for r in rules))
        self.process.send_signal(signal.SIGHUP)

    def _listens(self):
        assert self.process.poll() is None
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @contextmanager
    def listener(self):
        """`.seen` holds each topic's payload; an empty one deletes the topic. `.log` has all."""
        client, caught_up = Client(CallbackAPIVersion.VERSION2), Event()
        client.seen, client.retained, client.log = {}, set(), []

        def on_message(_, __, message):
            if message.retain:
                client.retained.add(message.topic)
            client.log.append((message.topic, payload := message.payload.decode(errors="replace")))
            seen = client.seen | {message.topic: payload}
            client.seen = {topic: payload for topic, payload in seen.items() if payload}

        client.on_message = on_message
        client.username_pw_set(USER, PASSWORD)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.unsubscribe("unused")  # answered after the retained messages
        client.on_unsubscribe = lambda *_: caught_up.set()
        client.loop_start()
        try:
            assert caught_up.wait(_PATIENCE_S)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()

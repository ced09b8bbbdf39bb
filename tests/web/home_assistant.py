"""A real Home Assistant Core in a child process. `.ci/home-assistant` installs it."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import pytest

from benchmarks.broker import PASSWORD, USER
from tests.web.running import PATIENCE_S, eventually


class HomeAssistant:
    def __init__(self):
        self.told = []

    def of_kind(self, kind):
        return [line for line in self.told.copy() if line["kind"] == kind]

    @property
    def entities(self):
        """The latest line about each entity that exists."""
        latest = {line["entity"]: line for line in self.of_kind("state")}
        return {entity: line for entity, line in latest.items() if "state" in line}

    def state(self, entity):
        return self.entities.get(entity, {}).get("state")

    def states(self, entity):
        """Every state that the entity has been in."""
        return [line.get("state") for line in self.of_kind("state") if line["entity"] == entity]


@contextmanager
def home_assistant(broker, folder, automations=()):
    """Fails on any error or warning in its log: states can end up right after one."""
    if not (installed := os.environ.get("NIRSCENE_HOME_ASSISTANT")):
        pytest.skip("NIRSCENE_HOME_ASSISTANT does not name a folder made by .ci/home-assistant")
    folder.mkdir()
    (folder / "configuration.yaml").touch()
    login = {"broker": "127.0.0.1", "port": broker.port, "username": USER, "password": PASSWORD}
    settings = {"folder": str(folder), "broker": login, "automations": automations}
    script = Path(__file__).with_name("home_assistant_core.py")
    command = [Path(installed, "bin/python"), "-I", script, json.dumps(settings)]
    home = HomeAssistant()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        reader = Thread(target=lambda: [home.told.append(json.loads(x)) for x in process.stdout])
        reader.start()
        try:
            eventually(lambda: home.of_kind("ready") or process.poll() is not None)
            assert home.of_kind("ready"), home.told
            yield home
            process.stdin.close()
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()
            reader.join()
            print(*home.told, sep="\n")
    assert not [line for line in home.of_kind("log") if _is_about_us(line)]


def _is_about_us(line):
    """A loaded machine also draws warnings, about slow steps, from other parts of Core."""
    return line["level"] != "WARNING" or ".mqtt" in line["source"] or "template" in line["source"]

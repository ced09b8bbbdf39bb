"""Start the installed unit's command as systemd would, but on the simulated rig; teach it; stop it.

service.py FOLDER     (as root, with what labels.py recorded in FOLDER)
"""

import json
import os
import pwd
import shlex
import socket
import subprocess
import sys
import time
import urllib.request
from collections import defaultdict
from pathlib import Path

PATIENCE_S = 1800  # emulation is slow
NOTIFY_SOCKET = "/tmp/notify"


def read_unit():
    unit = defaultdict(list)
    for line in Path("/etc/systemd/system/nirscene.service").read_text().splitlines():
        key, _, value = line.partition("=")
        unit[key] += value.split()
    return unit


def start(unit, key, *extra_arguments):
    [user], [state] = unit["User"], unit["StateDirectory"]
    account = pwd.getpwnam(user)
    defaults = Path(unit["EnvironmentFile"][0].lstrip("-")).read_text()
    assignments = unit["Environment"] + shlex.split(defaults, comments=True)
    environment = dict(assignment.split("=", 1) for assignment in assignments)
    environment |= {"HOME": account.pw_dir, "STATE_DIRECTORY": f"/var/lib/{state}"}
    environment |= {"NOTIFY_SOCKET": NOTIFY_SOCKET, "QEMU_CPU": os.environ["QEMU_CPU"]}
    command = " ".join(unit[key]).lstrip("-")
    command = command.replace("$NIRSCENE_ARGS", environment["NIRSCENE_ARGS"])
    return subprocess.Popen(
        [*command.split(), *extra_arguments],
        env=environment,
        cwd=unit["WorkingDirectory"][0],
        user=user,
        group=account.pw_gid,
        extra_groups=unit["SupplementaryGroups"],
    )


def ask(path, body=None):
    token = Path("/var/lib/nirscene/token").read_text().strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    content = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:8080/api/{path}", content, headers)
    with urllib.request.urlopen(request, timeout=PATIENCE_S) as response:
        return json.loads(response.read() or "null")


def wait_for(what, condition, service):
    began_s = time.monotonic()
    while not condition():
        assert service.poll() is None, f"the service ended before {what}"
        assert time.monotonic() - began_s < PATIENCE_S, f"never: {what}"
        time.sleep(1)
    print(f"{what} after {time.monotonic() - began_s:.0f} s", flush=True)


def states():
    return {recogniser["name"]: recogniser["state"] for recogniser in ask("status")["recognisers"]}


def teach(service):
    ask("recognisers", {"name": "taught", "classes": ["lake", "street"]})
    for label in ("lake", "street") * 3:
        ask("simulation", {"folder": label})
        ask(f"recognisers/taught/classes/{label}/capture", {})
    ask("recognisers/taught/train", {})
    wait_for("Training ended", lambda: ask("status")["training"]["state"] != "running", service)
    assert (training := ask("status")["training"])["state"] == "done", training


def main(folder):
    assert not os.access("/opt/nirscene", os.W_OK), "even root should be unable to write there"
    unit = read_unit()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(NOTIFY_SOCKET)
        Path(NOTIFY_SOCKET).chmod(0o666)
        systemd.settimeout(PATIENCE_S)
        simulated = "--simulate", folder / "taught", "--model", folder / "synthetic.nirscene"
        service = start(unit, "ExecStart", *simulated)
        wait_for("Ready", lambda: b"READY=1" in systemd.recv(4096), service)
        wait_for("Watchdog fed", lambda: b"WATCHDOG=1" in systemd.recv(4096), service)
    teach(service)
    wait_for("Both models see the street", lambda: set(states().values()) == {"street"}, service)
    service.terminate()
    assert service.wait(PATIENCE_S) == 0
    assert start(unit, "ExecStopPost").wait(PATIENCE_S) == 0
    print("Stopped cleanly")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

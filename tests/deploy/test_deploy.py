"""The installer runs against a scratch root, with every command that needs a real system faked."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from nirscene.live.settings_file import load_settings

DEPLOY = Path(__file__).parents[2] / "deploy"

FAKES = {
    "apt-get": '[[ -z $PLAIN_DEBIAN || "$*" != *picamera2* ]]',
    "dpkg": 'echo "${ARCHITECTURE:-arm64}"',
    "groupadd": "",
    "hostname": "if [[ $1 == -I ]]; then echo 192.0.2.7 2001:db8::7; else echo shed; fi",
    "useradd": 'touch "$NIRSCENE_ROOT/user"',
    "id": "if [[ $1 == -u ]]; then echo 0; else [[ -e $NIRSCENE_ROOT/user ]]; fi",
    "runuser": 'shift 3; exec "$@"',
    "systemctl": "",
    "install": f'args="$*"; exec {shutil.which("install")} ${{args/-o nirscene -g nirscene/}}',
    "python3": 'mkdir "${@: -1}/bin"; cp "$FAKE_BIN"/{python,nirscene} "${@: -1}/bin"',
    "python": '[[ "$*" != *__version__* ]] || echo 1.24.2',
    "nirscene": "[[ -z $BROKEN_RELEASE && ( $1 != fetch || -z $NO_HUB ) ]]",
}


class System:
    def __init__(self, root):
        self.root = root
        for folder in ("usr/bin", "etc", "run/systemd/system"):
            (root / folder).mkdir(parents=True)
        (root / "etc/os-release").write_text("ID=debian\nVERSION_CODENAME=bookworm\n")
        for name, body in FAKES.items():
            fake = root / "usr/bin" / name
            fake.write_text(f'#!/bin/bash\necho "{name} $*" >> "$NIRSCENE_ROOT/log"\n{body}\n')
            fake.chmod(0o755)

    def install(self, *options, **variables):
        fakes = str(self.root / "usr/bin")
        variables |= {"NIRSCENE_ROOT": str(self.root), "FAKE_BIN": fakes}
        variables["PATH"] = f"{fakes}:{os.defpath}"
        (self.root / "log").write_text("")
        command = [DEPLOY / "install.sh", *options]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    @property
    def log(self):
        return (self.root / "log").read_text()

    @property
    def releases(self):
        return list(self.root.glob("opt/nirscene/release-*"))


@pytest.fixture
def system(tmp_path):
    return System(tmp_path)


def test_an_install_keeps_the_systems_numpy_warms_the_kernels_and_starts(system):
    finished = system.install()
    assert finished.returncode == 0, finished.stderr
    assert "--system-site-packages" in system.log
    assert "numpy==1.24.2" in system.log
    for warming in ("nirscene demo", "--preset place", "nirscene fetch"):
        assert system.log.index(warming) < system.log.index("systemctl restart nirscene")
    assert [(system.root / "opt/nirscene/current").resolve()] == system.releases
    assert (system.root / "etc/systemd/system/nirscene.service").exists()


def test_a_fresh_install_starts_without_a_switcher_and_even_without_the_network(system):
    finished = system.install(NO_HUB="1")
    assert finished.returncode == 0
    assert "network was not downloaded" in finished.stderr
    settings = system.root / "etc/nirscene/rig.yaml"
    assert load_settings(settings).switcher.kind == "none"
    assert load_settings(settings, simulated=True).switcher.kind == "h-bridge"


def test_the_link_is_printed_and_survives_an_upgrade(system):
    printed = system.install().stdout
    token = system.root / "var/lib/nirscene/token"
    secret = token.read_text().strip()
    assert (len(secret), token.stat().st_mode & 0o777) == (32, 0o600)
    assert f"http://shed.local:8080/?token={secret}\n" in printed
    assert f"http://192.0.2.7:8080/?token={secret}\n" in printed
    (system.root / "etc/default/nirscene").write_text('NIRSCENE_ARGS="--host :: --port=9000"\n')
    assert f"http://shed.local:9000/?token={secret}\n" in system.install().stdout


def test_upgrading_and_uninstalling_leave_the_users_files(system):
    system.install()
    first = system.releases
    names = ("etc/nirscene/rig.yaml", "etc/default/nirscene", "var/lib/nirscene/garden.nirscene")
    for name in names:
        (system.root / name).write_text("mine")
    assert system.install().returncode == 0
    assert "useradd" not in system.log
    assert len(system.releases) == 1
    assert system.releases != first
    for _ in range(2):
        assert system.install("--uninstall").returncode == 0
    assert [(system.root / name).read_text() for name in names] == ["mine"] * 3
    for name in ("opt/nirscene", "usr/local/bin/nirscene", "etc/systemd/system/nirscene.service"):
        assert not (system.root / name).exists()


def test_a_failed_upgrade_leaves_the_last_release_running(system):
    system.install()
    working = system.releases
    assert "failed its demo" in system.install(BROKEN_RELEASE="1").stderr
    assert system.releases == working == [(system.root / "opt/nirscene/current").resolve()]
    assert "systemctl" not in system.log


def test_plain_debian_with_no_systemd_needs_no_camera_and_is_told_what_was_left_undone(system):
    shutil.rmtree(system.root / "run")
    assert "--no-camera" in system.install(PLAIN_DEBIAN="1").stderr
    finished = system.install("--no-camera", PLAIN_DEBIAN="1")
    assert finished.returncode == 0
    assert "not enabled or started" in finished.stdout
    assert "systemctl" not in system.log


def test_other_systems_and_options_are_refused_before_anything_changes(system):
    assert "64-bit" in system.install(ARCHITECTURE="armhf").stderr
    assert system.install("--unistall").returncode == 2
    (system.root / "etc/os-release").write_text("VERSION_CODENAME=bullseye\n")
    assert "bullseye" in system.install().stderr
    assert "apt-get" not in system.log


@pytest.mark.parametrize(
    "command",
    [["systemd-analyze", "verify", "nirscene.service"], ["shellcheck", "install.sh"]],
    ids=lambda command: command[0],
)
def test_the_systems_own_checkers_find_nothing(command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    finished = subprocess.run([*command[:-1], DEPLOY / command[-1]], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert command[-1] not in finished.stderr  # a misspelt key is only a warning

"""The installer runs against a scratch root, with every command that needs a real system faked."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from deploy import warm_up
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
    "python3": 'mkdir "${@: -1}/bin"; cp "$FAKE_BIN/python" "${@: -1}/bin"',
    "python": """echo "staged in $TMPDIR" >> "$NIRSCENE_ROOT/log"
        [[ $1 != - ]] || { mkdir "$NUMBA_CACHE_DIR"; echo "$0" > "$NUMBA_CACHE_DIR/kernels"; }
        [[ $1 != - || -z $BROKEN_RELEASE ]]""",
}


class System:
    def __init__(self, root):
        self.root = root
        for folder in ("usr/bin", "etc", "proc", "run/systemd/system"):
            (root / folder).mkdir(parents=True)
        (root / "etc/os-release").write_text("ID=debian\nVERSION_CODENAME=bookworm\n")
        self.set_memory(memory_mb=906, swap_mb=0)  # a 1 GB Pi
        for name, body in FAKES.items():
            fake = root / "usr/bin" / name
            fake.write_text(f'#!/bin/bash\necho "{name} $*" >> "$NIRSCENE_ROOT/log"\n{body}\n')
            fake.chmod(0o755)

    def set_memory(self, memory_mb, swap_mb):
        sizes = f"MemTotal: {memory_mb << 10} kB\nMemFree: 9 kB\nSwapTotal: {swap_mb << 10} kB\n"
        (self.root / "proc/meminfo").write_text(sizes)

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


@pytest.mark.parametrize("codename", ["bookworm", "trixie"])
def test_an_install_takes_its_systems_versions_tries_them_and_starts(system, codename):
    (system.root / "etc/os-release").write_text(f"VERSION_CODENAME={codename}\n")
    finished = system.install()
    assert finished.returncode == 0, finished.stderr
    assert "--system-site-packages" in system.log
    assert f"--constraint {DEPLOY}/versions/{codename}.txt" in system.log
    assert f"staged in {system.root}/opt/nirscene/staging" in system.log
    assert not (system.root / "opt/nirscene/staging").exists()
    assert system.log.index("python -\n") < system.log.index("systemctl restart nirscene")
    assert [(system.root / "opt/nirscene/current").resolve()] == system.releases
    assert (system.root / "etc/systemd/system/nirscene.service").exists()


def test_a_fresh_install_starts_without_a_switcher(system):
    assert system.install().returncode == 0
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
    assert "failed its trial" in system.install(BROKEN_RELEASE="1").stderr
    assert system.releases == working == [(system.root / "opt/nirscene/current").resolve()]
    assert "systemctl" not in system.log


def test_the_last_releases_kernels_go_only_when_the_new_one_has_passed(system):
    system.install()
    cache = system.root / "var/cache/nirscene"
    (cache / "huggingface").mkdir()
    for broken in "1", "":
        system.install(BROKEN_RELEASE=broken)
        assert (cache / "numba/kernels").read_text() == f"{system.releases[0]}/bin/python\n"
        assert sorted(path.name for path in cache.iterdir()) == ["huggingface", "numba"]


def test_too_little_memory_is_refused_and_swap_counts(system):
    system.set_memory(memory_mb=416, swap_mb=200)
    assert "found 616 MB; add swap" in system.install().stderr
    assert "apt-get" not in system.log
    system.set_memory(memory_mb=416, swap_mb=512)
    assert system.install().returncode == 0


def test_the_trial_passes_without_the_network_and_names_a_step_that_fails(monkeypatch, capsys):
    def python(*arguments):
        steps.append(" ".join(arguments))
        return subprocess.CompletedProcess(arguments, statuses.get(arguments[-1], 0), "", "why\n")

    monkeypatch.setattr(warm_up, "python", python)
    steps, statuses = [], {"fetch": 1}
    warm_up.main()
    assert "network was not downloaded" in capsys.readouterr().err
    assert not [step for step in steps if "fused" in step]
    statuses = {"both.nirscene": -9}
    with pytest.raises(SystemExit, match=r"nirscene train .* lack of memory"):
        warm_up.main()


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

import subprocess
import sys

import pytest

from benchmarks.broker import find_mosquitto


def test_three_short_days_of_faults_outages_and_retraining(pytestconfig):
    """In a process of its own, so that its memory, threads and descriptors are the service's."""
    if not find_mosquitto():
        pytest.skip("mosquitto is not installed")
    command = [sys.executable, "-m", "benchmarks.soak", "--days", "3", "--day-minutes", "30"]
    command.append("--synthetic")
    soak = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert soak.returncode == 0, soak.stdout + soak.stderr
    assert "faults not reported, of 12" in soak.stdout

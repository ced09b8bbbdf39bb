import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.broker import Mosquitto, find_mosquitto
from tests.web.running import PATIENCE_S, running


@pytest.fixture
def site(synthetic_dataset, tmp_path):
    with running(synthetic_dataset, tmp_path / "data") as started:
        yield started


@pytest.fixture
def broker(tmp_path):
    if not (program := find_mosquitto()):
        pytest.skip("mosquitto is not installed")
    with Mosquitto(program, tmp_path / "broker") as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A phone's screen. A script error, or a request to anywhere but loopback, fails the test."""
    faults = []
    with browser.new_context(
        viewport={"width": 390, "height": 800}, reduced_motion="reduce"
    ) as tab:
        tab.set_default_timeout(1000 * PATIENCE_S)
        page = tab.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
    assert not faults

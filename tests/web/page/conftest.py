"""The page's tests run in real Chromium, at a phone's width, against the whole service."""

import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.running import PATIENCE_S, eventually


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A script error, or a request to anywhere but loopback, fails the test."""
    faults = []
    phone = {"width": 390, "height": 800}
    with browser.new_context(viewport=phone, reduced_motion="reduce", locale="en-GB") as tab:
        tab.set_default_timeout(1000 * PATIENCE_S)
        page = tab.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: is_local(sent.url) or faults.append(sent.url))
        yield page
    assert not faults


def is_local(url):
    return url.startswith(("http://127.0.0.1:", "data:"))


@pytest.fixture
def endless_training(monkeypatch, tmp_path):
    """The training process only sleeps: it costs nothing, and runs until it is cancelled."""
    (program := tmp_path / "sleeper").write_text("#!/bin/sh\nexec sleep 600\n")
    program.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(program))


@pytest.fixture
def garden(endless_training, site, synthetic_dataset, synthetic_model_path):
    """A service whose recogniser, "garden", has two examples of "lake" and says "forest"."""
    site.create(classes=["forest", "lake"], model=synthetic_model_path)
    site.upload("lake", sorted((synthetic_dataset / "lake").iterdir())[:4])
    eventually(lambda: site.recogniser()["state"] == "forest")
    return site

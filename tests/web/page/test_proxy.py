"""The page under a path prefix, behind a real nginx that is set up as the manual says."""

import re
import shutil
import socket
import subprocess
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.common import free_ports
from tests.web.page.steps import choose_files, has_loaded, press, sees, visit
from tests.web.running import eventually, running

GUIDE = Path(__file__).parents[3] / "docs" / "web.md"


@contextmanager
def nginx(upstream, folder):
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("nginx is not installed")
    [location], [port] = re.findall(r"```nginx\n(.*?)```", GUIDE.read_text(), re.S), free_ports(1)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
        + "".join(f"{kind}_temp_path {kind}; " for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port}; "
        + location.replace("http://127.0.0.1:8080/", upstream)
        + "} }"
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            eventually(lambda: proxy.poll() is not None or listens())
            yield f"http://127.0.0.1:{port}/nirscene"
        finally:
            proxy.kill()


def test_the_whole_page_works_under_a_prefix_and_its_token_stays_there(
    page, synthetic_dataset, synthetic_model_path, tmp_path
):
    with (
        running(synthetic_dataset, tmp_path / "data", ["127.0.0.1"]) as site,
        nginx(site.page.url, tmp_path) as prefix,
    ):
        site.http.get(site.page.link)
        site.create(classes=["lake"], model=synthetic_model_path)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(prefix)
        page.get_by_label("Link or token").fill(site.page.access.token)
        press(page, "Open")
        expect(page).to_have_url(f"{prefix}/#watch/garden")
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/nirscene"]

        expect(page.locator(".state")).to_have_text("forest")
        site.show("lake")
        expect(page.locator(".state")).to_have_text("lake")
        has_loaded(page.locator(".picture:not(.empty) img"))
        visit(page, "Journal")
        has_loaded(page.locator(".change img"))
        visit(page, "Teach")
        choose_files(page, "Upload lake", sorted((synthetic_dataset / "lake").iterdir()))
        sees(page, "Added 6 examples")
        visit(page, "Set up")
        sees(page, "Add a camera")
        visit(page, "Move")
        with page.expect_download() as download:
            press(page, "Download a backup", "link")
        assert zipfile.is_zipfile(download.value.path())
        choose_files(page, "Restore a backup", download.value.path())  # over nginx's usual 1 MB
        press(page, "Restore")
        sees(page, "Restored 1 recogniser")
        assert [url for url in asked if not url.startswith(prefix)] == []

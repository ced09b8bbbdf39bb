"""All traffic here stays on loopback. Other addresses appear only as arguments and headers."""

import socket

import pytest

from nirscene.pipeline.errors import SettingsError
from nirscene.store.mqtt_settings import host_name
from nirscene.web import guard, server
from nirscene.web.access import Access
from tests.web.running import running


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.7", "shed.local", ""])
def test_any_address_but_loopback_needs_a_private_lasting_token(address, tmp_path):
    assert Access.for_address("127.0.0.1", (), tmp_path).token is None
    access = Access.for_address(address, (), tmp_path)
    assert not any(map(access.accepts, ("", "ü", access.token[:-1])))
    assert Access.for_address(address, (), tmp_path).accepts(access.token)
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
    (tmp_path / "token").write_text("\n")
    with pytest.raises(SettingsError, match="no usable token"):
        Access.for_address(address, (), tmp_path)


def test_only_the_machines_own_names_are_hosts(tmp_path):
    access = Access.for_address("::", ["https://Cam.Example:8443/"], tmp_path)
    for host in ("192.0.2.7:80", f"{host_name().upper()}.local.:80", "cam.example", "[::1]:80"):
        assert access.allows_host(host, "::ffff:192.0.2.7")
    for host in ("", "other.local", "localhost.example", "[", "a.cam.example", "192.0.2.8.example"):
        assert not access.allows_host(host, "192.0.2.7")


@pytest.mark.parametrize("host", ["192.0.2.8:8080", "[2001:db8::8]", "0.0.0.0"])
def test_another_address_as_of_a_containers_host_is_let_in_only_behind_the_token(host, tmp_path):
    assert Access.for_address("0.0.0.0", (), tmp_path).allows_host(host, "192.0.2.7")
    assert not Access.for_address("127.0.0.1", (), tmp_path).allows_host(host, "127.0.0.1")


def test_with_a_token_nothing_at_all_is_served_without_it(synthetic_dataset, tmp_path):
    with running(synthetic_dataset, tmp_path, ["cam.example"]) as site:
        signed = {"Authorization": f"Bearer {site.page.access.token}"}
        routes = site.ok("GET", "/openapi.json", headers=signed)["paths"]
        requests = [(method, path[1:]) for path in routes for method in routes[path]]
        for method, path in [*requests, ("GET", ""), ("GET", "main.js"), ("GET", "?token=wrong")]:
            assert site.http.request(method, site.page.url + path).status_code == 401
        cookie = site.http.get(site.page.link).headers["set-cookie"]
        assert "HttpOnly" in cookie
        site.ok("POST", "/live/refresh")
        assert site.http.get("/live/visible.jpg").is_success


def test_listening_on_every_address_turns_the_token_on(site, monkeypatch):
    monkeypatch.setattr(server, "_listen", lambda *_: socket.create_server(("127.0.0.1", 0)))
    with server.serving(site.service, None, 0, "0.0.0.0") as page:
        assert site.http.get(f"{page.url}api/status").status_code == 401


def test_other_sites_are_refused(site):
    own = site.page.url.rstrip("/")
    assert site.http.post("/live/refresh", headers={"Origin": own}).is_success
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert site.http.post("/live/refresh", headers=headers).status_code == 403
        assert site.http.get("/live/visible.jpg", headers=headers).status_code == 403
    assert site.http.get(own, headers={"Sec-Fetch-Site": "cross-site"}).is_success  # a link to it


def test_oversized_requests_are_refused_with_or_without_a_stated_length(site, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 10_000)
    monkeypatch.setattr(guard, "MAX_JSON_BYTES", 1000)
    assert site.http.post("/classify", files={"visible": bytes(20_000)}).status_code == 413
    json = {"Content-Type": "application/json"}
    chunked = site.http.post("/recognisers", content=iter([b" " * 900] * 3), headers=json)
    assert chunked.status_code == 413
    as_zip = {"content": bytes(20_000), "headers": {"Content-Type": "application/zip"}}
    assert site.http.post("/recognisers", **as_zip).status_code == 413
    assert site.http.post("/restore", **as_zip).status_code == 400  # read whole, and no zip


def test_a_taken_port_and_a_host_without_a_port_are_explained(cli, synthetic_dataset, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ended = cli("run", "--simulate", synthetic_dataset, "--data", tmp_path, "--port", port)
    assert (ended.status, "already in use" in ended.err) == (1, True)
    assert cli("run", "--host", "127.0.0.1").status == 2

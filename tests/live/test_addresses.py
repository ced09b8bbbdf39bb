"""No secret in a camera's address is shown, wherever in it the secret stands."""

import logging
import stat
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cameras import HttpCamera
from benchmarks.common import free_ports
from nirscene.device.address import checked_source, without_password
from nirscene.device.errors import RigError
from nirscene.device.settings import RigSettings
from nirscene.device.sources import rtsp
from nirscene.live.settings_file import load_settings, save_settings
from nirscene.pipeline.errors import SettingsError
from tests.live.test_cameras import VIEW, opened

SHOWN = {
    "rtsp://cam:554/1": "rtsp://cam:554/1",
    "rtsp://me:pw@cam/Streaming/Channels/101": "rtsp://me:***@cam/Streaming/Channels/101",
    "rtsp://[::1]/cam/realmonitor?channel=2": "rtsp://[::1]/cam/realmonitor?channel=2",
    "rtsp://me@home.example:p@w@cam/1": "rtsp://me@home.example:***@cam/1",
    "rtsp://me:a@b/c#d@cam:554/1": "rtsp://***",
    "rtsp://me:123/4@cam/1": "rtsp://me/***",
    "https://token@cam/snap.jpg": "https://***@cam/snap.jpg",
    "http://cam/snap?auth-code=pw": "http://cam/snap?***",
    "http://10.0.0.7:81/video?user=me&pwd=ab@pw": "http://10.0.0.7:81/video?***",
    "rtsp://cam/user=me_password=pw": "rtsp://cam/***",
    "rtsps://cam:7441/aB3dE5fG?enableSrtp": "rtsps://cam:7441/***",
    "rtsp://cam/1234": "rtsp://cam/***",
    "me:pw@cam/1": "me:***@cam/1",
    "cam:81/snap?code=pw": "cam:81/snap?***",
    "/dev/v4l/by-id/usb-Acme": "/dev/v4l/by-id/usb-Acme",
    "monday.mp4": "monday.mp4",
}
PLACES = [
    "me:{}@cam/1",
    "me:{}@10.0.0.7:554",
    "cam:81/{}",
    "cam/{}/video.mp4",
    "cam?{}",
    "10.0.0.7:81/v?user=me&pwd={}",
    "cam:81/v?auth-code={}&size=2",
    "me:pw@cam/video#{}",
]


@pytest.mark.parametrize(("address", "shown"), SHOWN.items())
def test_only_what_is_known_to_be_harmless_is_shown(address, shown):
    assert without_password(address) == without_password(shown) == shown
    if "://" in shown:
        assert checked_source(shown) == shown  # a backup holds it, and must still load


@settings(max_examples=1000)
@given(
    st.lists(st.sampled_from([*"@:/?#&=%.[ \\1", "://", "QQ"]) | st.text(max_size=2), max_size=8),
    st.booleans(),
    st.sampled_from(["rtsp://", "HTTP://", "ftp://", "rtsp:/", "rtsp//", "//", ""]),
    st.sampled_from(PLACES),
)
def test_no_secret_shows_in_settings_or_their_errors(pieces, escaped, scheme, place):
    secret = f"QQ{''.join(pieces)}ZZ"
    address = scheme + place.format(quote(secret, "") if escaped else secret)
    shown = without_password(address)
    try:
        parsed = RigSettings.parse({"camera": {"source": address}})
        shown += f"{parsed!r} {parsed.model_dump()} {parsed.model_dump_json()}"
    except SettingsError as error:
        shown += str(error)
    assert "QQ" not in shown
    assert "ZZ" not in shown


def test_no_secret_shows_in_what_a_command_or_its_libraries_say(cli, caplog):
    caplog.set_level(logging.DEBUG)
    [closed] = free_ports(1)
    with HttpCamera(VIEW) as camera:
        camera.pages["away"] = lambda to: to.send(b"", {"Location": to.path}, 302)
        camera.pages["echo"] = lambda to: to.wfile.write(f"{to.path}\r\n\r\n".encode())
        for address in [
            f"http://127.0.0.1:{closed}/v?user=me&pwd=ab@s3cret",
            f"rtsp://me:s3cret@127.0.0.1:{closed}/s3cret",
            f"127.0.0.1:{closed}/v?auth-code=s3cret",
            f"127.0.0.1/{'s3cret' * 99}",
            camera.url + "away?code=s3cret",
            camera.url + "echo?code=s3cret",
        ]:
            finished = cli("doctor", "--camera", address)
            said = finished.out + finished.err + caplog.text
            assert (finished.status, "127.0.0.1" in said, "s3cret" in said) == (1, True, False)
            assert "unexpected" not in said


def test_an_unexpected_error_is_passed_on_without_the_secrets_in_it(monkeypatch):
    def refuse(address, *_):
        raise TypeError(f"no such option for {address}")

    monkeypatch.setattr(rtsp, "open_video", refuse)
    address = "rtsp://me:s3cret%40word@127.0.0.1/t0ken"
    with opened(address) as source, pytest.raises(RigError) as fault:
        source.take()
    assert "TypeError: no such option for rtsp://me:***@***@127.0.0.1/***" in str(fault.value)


def test_a_saved_address_keeps_its_password_from_other_users(tmp_path):
    settings = RigSettings(camera={"source": "rtsp://me:pw@cam/1"}).changed(pace={"idle_s": 9})
    for _ in range(2):
        save_settings(settings, tmp_path / "rig.yaml")
    assert load_settings(tmp_path / "rig.yaml").camera.source == "rtsp://me:pw@cam/1"
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600] * 2

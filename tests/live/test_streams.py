"""RTSP streams that are awkward, or go bad."""

import socket
import time

import cv2
import pytest

from benchmarks.cameras import LOGIN, RtspCamera, can_serve_rtsp
from nirscene.device.errors import RigError
from nirscene.device.sources import rtsp, stream
from tests.live.test_cameras import VIEW, opened
from tests.live.test_http_cameras import glance_until_fault
from tests.live.test_source_contract import keep_trying, shows

pytestmark = pytest.mark.skipif(not can_serve_rtsp(), reason="mediamtx or ffmpeg is not installed")


def test_pixels_that_are_not_square_give_the_true_shape(tmp_path):
    sent = cv2.resize(VIEW, (704, 576))
    camera = RtspCamera(sent, tmp_path, keyframe_s=0.4, encoding="-aspect 16:9")
    with camera, opened(camera.url) as source:
        assert shows(source.take().rgb, cv2.resize(VIEW, (640, 360)))


def test_seldom_keyframes_are_named_as_the_cause_and_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "KEYFRAME_WAIT_S", 0.5)
    faults = set()
    with RtspCamera(VIEW, tmp_path, keyframe_s=6) as camera, opened(camera.url) as source:
        time.sleep(1)  # miss the first
        for _ in keep_trying():
            try:
                assert shows(source.take().rgb, VIEW)
                break
            except RigError as fault:
                faults.add((fault.layer, "keyframe" in str(fault)))
                source.recover(fault)
    assert faults == {("keyframe", True)}


@pytest.mark.parametrize("amount", [3, 200], ids=["garbage", "smeared"])
def test_frames_that_turn_undecodable_are_a_fault(tmp_path, monkeypatch, amount):
    monkeypatch.setattr(stream, "UNDECODABLE_S", 1)
    spoil = rf"-bsf:v noise=amount=gte(n\,45)*{amount}"  # one byte in so many, after three seconds
    camera = RtspCamera(cv2.resize(VIEW, (640, 480)), tmp_path, keyframe_s=0.4, encoding=spoil)
    with camera, opened(camera.url) as source:
        source.take()
        fault = glance_until_fault(source)
    assert "damaged" in str(fault) or fault.layer == "keyframe"


def test_a_camera_that_connects_and_then_freezes_is_not_blamed_on_its_address(monkeypatch):
    monkeypatch.setattr(rtsp, "SILENCE_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        address = f"rtsp://127.0.0.1:{frozen.getsockname()[1]}/stream"
        with opened(address) as source, pytest.raises(RigError, match="has sent nothing"):
            source.take()


def test_a_refused_login_pauses_that_camera_alone_and_a_wrong_path_is_named(tmp_path, monkeypatch):
    opens, open_video = [], rtsp.open_video
    monkeypatch.setattr(rtsp, "open_video", lambda *all: opens.append(1) or open_video(*all))
    with RtspCamera(VIEW, tmp_path, keyframe_s=0.4) as camera:
        for _ in range(20):
            with opened(camera.url.replace(LOGIN, "viewer:wrong")) as source:
                assert glance_until_fault(source).layer == "login"
        assert len(opens) == 1
        with opened(camera.url) as source:
            assert shows(source.take().rgb, VIEW)
        with opened(camera.url + "2") as source, pytest.raises(RigError, match="Check the path"):
            source.take()

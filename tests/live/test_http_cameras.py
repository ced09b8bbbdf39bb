"""Snapshots and MJPEG from servers that behave as real cameras do."""

import subprocess
import time
from email.utils import formatdate
from itertools import count, cycle
from urllib.parse import quote

import cv2
import numpy as np
import pytest

from benchmarks.cameras import LOGIN, MJPEG, USER, HttpCamera, mjpeg_part, write_video
from nirscene.device.errors import RigError
from nirscene.device.sources import freshness, logins, receiver, stream
from tests.live.test_cameras import OTHER, VIEW, opened
from tests.live.test_source_contract import keep_trying, shows


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setattr(receiver, "ATTEMPT_EVERY_S", 0.02)
    with HttpCamera(VIEW) as camera:
        yield camera


def encoded(rgb, suffix=".jpg"):
    return cv2.imencode(suffix, rgb[..., ::-1])[1].tobytes()


def glance_until_fault(source):
    with pytest.raises(RigError) as fault:
        for _ in keep_trying():
            source.glance()
    return fault.value


@pytest.mark.parametrize("digest", [False, True], ids=["basic", "digest"])
@pytest.mark.parametrize("password", ["p@dd/w#rd", "100%d +ü"])
def test_any_password_and_path_reach_the_camera_as_typed(camera, digest, password):
    def chunked(to):
        to.protocol_version = "HTTP/1.1"
        to.begin({"Transfer-Encoding": "chunked", "Content-Type": "image/jpeg"})
        for chunk in camera.jpeg[:5], camera.jpeg[5:], b"":
            to.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    camera.password, camera.digest = password, digest
    camera.pages["front%20door.jpg"] = chunked
    address = camera.url.replace(LOGIN, f"{USER}:{quote(password, '')}")
    for path in "front%20door.jpg?size=2", "video":
        with opened(address + path) as source:
            assert shows(source.take().rgb, VIEW)
    assert camera.wrong_logins == 0


@pytest.mark.parametrize("kind", [".png", ".webp", "no end marker", "no headers"])
def test_every_kind_of_snapshot_is_read(camera, kind):
    camera.pages["snap"] = {
        "no end marker": camera.jpeg[:-2],
        "no headers": lambda to: to.wfile.write(b"HTTP/1.0 200 OK\n\n" + camera.jpeg),
    }.get(kind) or encoded(VIEW, kind)
    with opened(camera.url + "snap") as source:
        assert shows(source.take().rgb, VIEW)


@pytest.mark.parametrize("container", ["mpegts", "flv", "mjpeg"])
def test_every_kind_of_stream_is_read(camera, container, tmp_path):
    video = write_video(tmp_path / "a.mp4", [(VIEW, 2)])
    convert = f"ffmpeg -v error -i {video} -q:v 2 -f {container} -"
    content = subprocess.check_output(convert.split())
    camera.pages["live"] = lambda to: (to.begin({}), to.wfile.write(content))
    with opened(camera.url + "live") as source:
        assert shows(source.take().rgb, VIEW)


def test_a_snapshot_that_fails_now_and_then_in_any_way_is_no_fault(camera):
    jpeg = camera.jpeg
    mishaps = [
        lambda to: to.send(b"busy", status=503),
        lambda to: None,
        lambda to: to.send(b""),
        lambda to: to.send(b"<html>Try later</html>"),
        lambda to: to.send(jpeg[: len(jpeg) // 3], {"Content-Length": len(jpeg)}),
        lambda to: to.send(jpeg[: len(jpeg) // 3]),
        lambda to: to.send(jpeg[: len(jpeg) // 3] + b"\xff\xd9"),
        lambda to: to.send(jpeg[: len(jpeg) * 9 // 10]),
    ]
    answers = cycle(answer for bad in mishaps for answer in (bad, lambda to: to.send(jpeg)))
    camera.pages["snap"] = lambda to: next(answers)(to)
    with opened(camera.url + "snap") as source:
        first = source.take().rgb
        assert shows(first, VIEW)
        for _ in range(2 * len(mishaps)):
            assert np.array_equal(source.take().rgb, first)


def test_a_snapshot_that_takes_longer_than_a_stream_may_be_silent_is_no_fault(camera):
    waits_s = iter([0, 0, receiver.SILENCE_S + 0.5])
    camera.pages["snap"] = lambda to: (time.sleep(next(waits_s, 0)), to.send(camera.jpeg))
    with opened(camera.url + "snap") as source:
        source.take()
        camera.show(OTHER)
        assert shows(source.take().rgb, OTHER)


def test_a_snapshot_that_is_one_request_behind_gives_the_present_view(camera, monkeypatch):
    monkeypatch.setattr(receiver, "ATTEMPT_EVERY_S", 0.3)
    taken = [encoded(OTHER)]

    def behind(to):
        taken.append(camera.jpeg)
        to.send(taken.pop(0))

    camera.pages["capture"] = behind
    with opened(camera.url + "capture") as source:
        assert shows(source.take().rgb, VIEW)
        camera.show(OTHER)
        assert shows(source.take(asked=True).rgb, OTHER)


def test_a_snapshot_that_is_no_longer_renewed_is_frozen_until_it_is(camera, monkeypatch):
    monkeypatch.setattr(freshness, "FROZEN_S", 1.5)
    monkeypatch.setattr(freshness, "DOUBT_S", 0.3)
    headers = {"Last-Modified": formatdate(usegmt=True)}
    camera.pages["snap"] = lambda to: to.send(camera.jpeg, headers)
    with opened(camera.url + "snap") as source:
        source.take()
        fault = glance_until_fault(source)
        assert "is frozen" in str(fault) and fault.unnoticed_s > 1.5
        source.recover(fault)
        headers["Last-Modified"] = formatdate(time.time() - 3600, usegmt=True)
        with pytest.raises(RigError, match="is frozen"):  # not even once is it shown as live
            source.take()
        source.recover(fault)
        headers["Last-Modified"] = formatdate(usegmt=True)
        assert shows(source.take().rgb, VIEW)


@pytest.mark.parametrize("kind", ["no date", "a new date", "a wrong date, but new pictures"])
def test_a_still_view_is_not_frozen(camera, monkeypatch, kind):
    monkeypatch.setattr(freshness, "FROZEN_S", 0.5)
    numbers = count()

    def answer(to):
        number = next(numbers)
        if kind == "no date":
            to.send(camera.jpeg)
        elif kind == "a new date":
            to.send(camera.jpeg, {"Last-Modified": formatdate(number, usegmt=True)})
        else:
            to.send(encoded(np.roll(VIEW, number % 2)), {"Last-Modified": formatdate(0)})

    camera.pages["snap"] = answer
    with opened(camera.url + "snap") as source:
        for _ in range(40):
            assert source.take().rgb.shape == VIEW.shape


@pytest.mark.parametrize("path", ["video", "still.jpg"])
def test_pictures_that_stay_cut_off_are_a_fault(camera, path, monkeypatch):
    monkeypatch.setattr(stream, "UNDECODABLE_S", 0.5)
    with opened(camera.url + path) as source:
        source.take()
        camera.jpeg = camera.jpeg[: len(camera.jpeg) // 3]
        fault = glance_until_fault(source)
        assert "damaged" in str(fault)
        source.recover(fault)
        with pytest.raises(RigError, match="damaged"):
            source.take()


@pytest.mark.parametrize("kind", ["part", "part with a length", "snapshot"])
def test_a_picture_that_never_ends_is_refused_at_the_stated_size(camera, kind):
    megabytes = count()

    def endless(to):
        if kind == "snapshot":
            to.begin({"Content-Type": "image/jpeg"})
        else:
            to.begin(MJPEG)
            length = b"" if kind == "part" else b"Content-Length: 2000000000\r\n"
            to.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n%s\r\n" % length)
        to.wfile.write(camera.jpeg[:-2])
        while next(megabytes) < 200:
            to.wfile.write(bytes(1 << 20))

    camera.pages["endless"] = endless
    with opened(camera.url + "endless") as source, pytest.raises(RigError, match="than 32 MB"):
        source.take()
    assert next(megabytes) < 64


def test_a_stream_may_bring_more_than_that_in_many_pictures(camera):
    def long(to):
        to.begin(MJPEG)
        for _ in range(40):
            to.wfile.write(mjpeg_part(camera.jpeg + bytes(1 << 20)))
        to.wfile.write(mjpeg_part(encoded(OTHER)) * 2)
        time.sleep(1)

    camera.pages["long"] = long
    with opened(camera.url + "long") as source:
        for _ in keep_trying():
            if (glance := source.glance()) and shows(glance.picture, OTHER):
                break


@pytest.mark.parametrize("digest", [False, True], ids=["basic", "digest"])
def test_a_refused_login_is_tried_once_a_minute_however_often_it_is_opened(
    camera, digest, monkeypatch
):
    camera.digest = digest
    wrong = camera.url.replace(LOGIN, "viewer:wrong") + "still.jpg"

    def refused():
        with opened(wrong) as source, pytest.raises(RigError, match="refused the login"):
            source.take(asked=True)
        return camera.wrong_logins

    assert [refused() for _ in range(20)] == [1] * 20
    with opened(camera.url + "still.jpg") as mended:
        assert shows(mended.take().rgb, VIEW)
    monkeypatch.setattr(logins, "LOGIN_PAUSE_S", 0)
    assert refused() == 2


def test_a_password_that_is_changed_on_the_camera_is_not_tried_again(camera):
    with opened(camera.url + "still.jpg") as source:
        source.take()
        camera.password = "another"
        assert (glance_until_fault(source).layer, camera.wrong_logins) == ("login", 1)

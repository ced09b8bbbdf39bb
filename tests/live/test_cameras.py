"""Network cameras and video files in everyday use."""

import ssl
import subprocess
from contextlib import closing
from datetime import datetime
from pathlib import Path
from unittest.mock import Mock

import av
import cv2
import numpy as np
import pytest

import nirscene
from benchmarks.cameras import LOGIN, HttpCamera, RtspCamera, can_serve_rtsp, write_video
from benchmarks.rigs import scene
from nirscene.device.errors import RigError
from nirscene.device.settings import RigSettings
from nirscene.device.sources import backlog, checks, receiver
from nirscene.live.settings_file import load_settings, save_settings
from nirscene.live.sources import source_for
from nirscene.offline.synthetic import render_scene
from nirscene.pipeline.pair import as_rgb
from nirscene.store.saving import save_pair
from tests.live.test_source_contract import keep_trying, shows

VIEW, OTHER = scene(0)[0], scene(1)[0]


def opened(address, **camera):
    return closing(source_for(RigSettings(camera={"source": address, **camera})))


@pytest.fixture
def http():
    with HttpCamera(VIEW) as camera:
        yield camera


@pytest.mark.parametrize(
    ("text", "kind"),
    [("", "manual"), ("filter: nir-pass", "manual"), ("camera: {rotation: 180}", "none")],
)
def test_settings_files_of_the_first_release_still_mean_filters_changed_by_hand(
    text, kind, tmp_path
):
    (path := tmp_path / "rig.yaml").write_text(text)
    assert load_settings(path).switcher.kind == kind
    save_settings(load_settings(None), path)
    assert load_settings(path).switcher.kind == "none"


def test_a_wrong_login_or_address_is_explained(http, tmp_path):
    write_video(tmp_path / "private.ts", [(VIEW, 1)])
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{tmp_path}/private.ts\n"
    http.pages = {"index.html": b"<html>Log in</html>", "list.m3u8": playlist.encode()}
    for address, words in [
        (http.url.replace(LOGIN, "viewer:s3cret") + "video", "refused the login"),
        (http.url + "nothing?pwd=s3cret", "404"),
        (http.url + "index.html", "no picture"),
        (http.url + "list.m3u8", "no picture"),
    ]:
        with opened(address) as source, pytest.raises(RigError, match=words) as refusal:
            source.take()
        assert "s3cret" not in str(refusal.value)


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")  # pytest resets the source's own filter
@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_a_certificate_is_checked_unless_that_is_turned_off(scheme, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=127.0.0.1"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    if scheme == "https":
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
        camera = HttpCamera(VIEW, tls)
        address = camera.url + "still.jpg"
    elif can_serve_rtsp():
        camera = RtspCamera(VIEW, tmp_path, keyframe_s=0.4)
        address = camera.offer_tls(tmp_path / "cert", tmp_path / "key")
    else:
        pytest.skip("mediamtx or ffmpeg is not installed")
    with camera:
        with opened(address) as source, pytest.raises(RigError, match="verify_tls"):
            source.take()
        with opened(address, verify_tls=False) as source:
            assert shows(source.take().rgb, VIEW)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        with opened(address) as source:
            assert shows(source.take().rgb, VIEW)


def test_a_camera_that_falls_silent_is_reported(http, monkeypatch):
    with opened(http.url + "video") as source:
        source.take()
        monkeypatch.setattr(receiver, "SILENCE_S", 0.3)
        http.frozen = True
        with pytest.raises(RigError, match="has sent nothing"):
            for _ in keep_trying():
                source.take()


@pytest.mark.parametrize("path", ["video", "still.jpg"])
def test_a_new_resolution_is_followed_and_large_pictures_are_reduced(http, path):
    with opened(http.url + path) as source:
        assert source.take().rgb.shape == (120, 160, 3)
        http.show(cv2.resize(VIEW, (1280, 720)))
        for _ in keep_trying():
            if source.take().rgb.shape == (360, 640, 3):
                break


def test_rtsp_comes_back_at_another_resolution_and_refuses_a_wrong_login(tmp_path):
    if not can_serve_rtsp():
        pytest.skip("mediamtx or ffmpeg is not installed")
    with RtspCamera(VIEW, tmp_path, keyframe_s=0.4) as camera, opened(camera.url) as source:
        source.take()
        camera.stop()
        camera.show(larger := cv2.resize(OTHER, (320, 180)))
        camera.start()
        for _ in keep_trying():
            try:
                if shows(source.take().rgb, larger):
                    break
            except RigError as error:
                source.recover(error)
        with opened(camera.url.replace(LOGIN, "viewer:wrong")) as stranger:
            assert [check.layer for check in checks.check_source(stranger)] == ["login"]


def test_a_backlog_is_skipped_and_a_still_view_is_glanced_at_by_its_keyframes(monkeypatch):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width, encoder.pix_fmt, encoder.gop_size = 120, 160, "yuv420p", 10
    encoder.options = {"tune": "zerolatency", "sc_threshold": "0", "qp": "20"}
    decoder = Mock(wraps=av.CodecContext.create("h264", "r"), sample_aspect_ratio=None)
    waiting, decoded = backlog.Backlog(), decoder.decode.call_args_list
    monkeypatch.setattr(backlog, "STALEST_GLANCE_S", np.inf)

    def send(rgb, frames):
        decoded.clear()
        for _ in range(frames):
            for packet in encoder.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")):
                waiting.add(decoder, packet)

    send(VIEW, 45)
    assert shows(waiting.worth_a_glance().to_ndarray(format="rgb24"), VIEW)
    assert (waiting.worth_a_glance(), len(decoded)) == (None, 1)
    send(OTHER, 2)
    assert shows(waiting.worth_a_glance().to_ndarray(format="rgb24"), OTHER)
    send(OTHER, 25)
    send(VIEW, 1)
    assert shows(waiting.newest().to_ndarray(format="rgb24"), VIEW)
    assert len(decoded) == 3


def test_usb_cameras_are_listed_and_a_missing_one_is_explained(tmp_path, monkeypatch):
    for node in range(2):
        (tmp_path / f"usb-Acme_Cam_2-video-index{node}").touch()
    monkeypatch.setattr(checks, "USB_LINKS", tmp_path)
    assert [camera.name for camera in checks.usb_cameras()] == ["Acme Cam 2"]
    with opened("/dev/v4l/by-id/usb-unplugged") as source:
        [check] = checks.check_source(source)
    assert (check.outcome, "Plug it in" in check.message) == ("failed", True)


def test_videos_teach_a_model_that_then_follows_another_on_its_own_clock(cli, tmp_path):
    def views(name, seeds, seconds):
        return [(render_scene(name, seed, (240, 180))[0], seconds) for seed in seeds]

    for name in ("lake", "street"):
        video = write_video(tmp_path / f"{name}.mp4", views(name, range(6), 2))
        assert (
            cli("capture", tmp_path / "taught", name, "--camera", video, "--pairs", 6).status == 0
        )
    nirscene.train(tmp_path / "taught").save(model := tmp_path / "gate.nirscene")
    video = write_video(tmp_path / "day.mkv", views("street", [1], 40) + views("lake", [1], 10))
    finished = cli("run", "--camera", video, "--model", model, "--json")
    assert finished.status == 0
    first = {line["state"]: line for line in reversed(finished.lines)}
    assert first["street"]["position_s"] == 4
    assert 44 <= first["lake"]["position_s"] <= 45
    street, lake = (datetime.fromisoformat(first[name]["time"]) for name in ("street", "lake"))
    assert (lake - street).total_seconds() == pytest.approx(first["lake"]["position_s"] - 4)
    assert "240×180" in cli("doctor", "--camera", video).out
    assert "has ended" in cli("capture", tmp_path, "x", "--camera", video, "--pairs", 99).err


def test_a_phones_video_is_turned_upright(tmp_path):
    video, turned = write_video(tmp_path / "a.mp4", [(VIEW, 1)]), tmp_path / "b.mp4"
    content = video.read_bytes()
    level, quarter_turn = (
        np.array([a, b, 0, c, d, 0, 0, 0, 1 << 14], ">i4").__mul__(1 << 16).astype(">i4").tobytes()
        for a, b, c, d in [(1, 0, 0, 1), (0, 1, -1, 0)]  # the track's display matrix
    )
    turned.write_bytes(quarter_turn.join(content.rsplit(level, 1)))
    with opened(str(turned)) as source:
        assert shows(source.take().rgb, np.rot90(VIEW, -1))


@pytest.mark.parametrize(
    ("name", "words"),
    [("none.mp4", "no such video file"), ("notes.mp4", "as a video"), ("ftp://cam/1", "rtsp://")],
)
def test_what_is_no_camera_is_refused_in_a_line(cli, name, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.mp4").write_text("not a video")
    finished = cli("run", "--camera", name)
    assert (finished.status, words in finished.err.splitlines()[-1]) == (1, True)


@pytest.mark.parametrize("night", [False, True])
def test_a_model_of_pairs_answers_on_a_colour_camera(cli, synthetic_model_path, tmp_path, night):
    rgb, nir = render_scene("lake", 100)
    video = write_video(tmp_path / "a.mp4", [(as_rgb(nir) if night else rgb, 8)])
    for command in ("run", "--camera", video, "--model"), ("scan",):
        rest = [video] if command == ("scan",) else []
        assert cli(*command, synthetic_model_path, *rest, "--json").lines[-1]["state"] == "lake"


def test_a_model_that_has_no_reader_for_colour_says_so_on_a_colour_camera(cli, tmp_path):
    video = write_video(tmp_path / "a.mp4", [(VIEW, 3), (VIEW * 0, 6)])
    model = Path(__file__).parents[1] / "released" / "scene-format1.nirscene"
    assert cli("run", "--camera", video, "--model", model).err.count("needs NIR") == 1


def test_darkness_is_a_state_unless_it_was_taught_as_a_class(cli, tmp_path):
    noise = np.random.default_rng(0).integers(0, 3, (4, *VIEW.shape), np.uint8)
    video = write_video(tmp_path / "a.mp4", [(noise[0], 6)])
    for other, state in (OTHER // 2, "too dark"), (VIEW * 0, "shut"):
        for name, rgb in ("open", VIEW // 2), ("shut", other):
            for picture in rgb + noise:
                save_pair(tmp_path / state / name, picture, None, {})
        nirscene.train(tmp_path / state).save(model := tmp_path / "box.nirscene")
        assert cli("run", "--camera", video, "--model", model, "--json").lines[-1]["state"] == state

"""What every source must do. The cameras are real servers and files, or the simulated Pi."""

import json
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import av
import numpy as np
import pytest

from benchmarks.cameras import HttpCamera, RtspCamera, can_serve_rtsp, write_video
from benchmarks.rigs import SIZE, correlation, scene, simulated_rig
from nirscene.device.clock import VirtualClock
from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.sources.choice import source_of
from nirscene.live.sources import reconfigured, source_for

BEFORE, AFTER = scene(0), scene(1)
PI_SETTINGS = {
    "nir-pass": {},
    "ir-cut": {"filter": "ir-cut"},
    "no switcher": {"switcher": {"kind": "none", "pins": []}},
}
HTTP_PATHS = {"mjpeg": "video", "stills": "still.jpg", "usb": "raw"}
CAMERAS = [*PI_SETTINGS, *HTTP_PATHS, "rtsp"]


@pytest.fixture
def camera(request, tmp_path, monkeypatch):
    """`.source`, and how to `.change` its view, `.cut` it off and `.mend` it."""
    kind = request.param
    with ExitStack() as stack:
        if kind in PI_SETTINGS:
            made = simulated_pi(PI_SETTINGS[kind])
        elif kind == "file":
            made = video_file(tmp_path)
        else:
            made = served(kind, stack, tmp_path, monkeypatch)
        yield made
        made.source.close()


def simulated_pi(changes):
    rig, world = simulated_rig(**changes)
    return SimpleNamespace(
        source=source_of(rig),
        change=lambda: world.optics.show(*AFTER),
        cut=lambda: setattr(world, "fault", "unplugged"),
        mend=lambda: setattr(world, "fault", None),
    )


def video_file(folder):
    path, clock = write_video(folder / "a.mp4", [(BEFORE[0], 2), (AFTER[0], 2)]), VirtualClock()
    source = source_for(RigSettings(camera={"source": str(path)}), Hardware(clock))
    return SimpleNamespace(source=source, change=lambda: clock.sleep(2))


def served(kind, stack, folder, monkeypatch):
    if kind == "rtsp":
        if not can_serve_rtsp():
            pytest.skip("mediamtx or ffmpeg is not installed")
        server = stack.enter_context(RtspCamera(BEFORE[0], folder, keyframe_s=0.4, b_frames=2))
        address = server.url
    else:
        server = stack.enter_context(HttpCamera(BEFORE[0]))
        address = server.url + HTTP_PATHS[kind]
    if kind == "usb":  # only the driver is stood in for: the same raw frames reach the decoder
        raw = {"video_size": "{}x{}".format(*SIZE), "pixel_format": "yuyv422"}

        def open_device(path, mode, format, url=address, open_url=av.open, **_):
            assert (path, av.ContainerFormat(format, "r").is_input) == ("/dev/video0", True)
            return open_url(url, format="rawvideo", container_options=raw)

        monkeypatch.setattr(av, "open", open_device)
        address = "/dev/video0"
    return SimpleNamespace(
        source=source_for(RigSettings(camera={"source": address})),
        change=lambda: server.show(AFTER[0]),
        cut=server.stop,
        mend=server.start,
    )


def shows(picture, rgb):
    """In each colour, so that swapped channels fail."""
    return picture.shape == rgb.shape and all(
        correlation(picture[..., channel], rgb[..., channel]) > 0.75 for channel in range(3)
    )


def keep_trying():
    deadline_s = time.monotonic() + 60
    while time.monotonic() < deadline_s:
        yield
        time.sleep(0.02)
    pytest.fail("it never happened")


@pytest.mark.parametrize("camera", [*CAMERAS, "file"], indirect=True)
def test_a_source_gives_pairs_and_glances_of_the_view_as_it_is_now(camera):
    source = camera.source
    assert source.may_take()
    pair = source.take()
    assert shows(pair.rgb, BEFORE[0])
    assert (pair.rgb.dtype, pair.fault, pair.too_dark) == (np.uint8, None, False)
    assert (pair.nir is not None) == (pair.matrix is not None) == source.has_nir
    assert json.loads(json.dumps(pair.notes))["time"] == pair.time.isoformat()
    watch = source.watch([Band.VISIBLE])
    assert shows(watch.reference.picture, BEFORE[0])
    moves = source.moves
    camera.change()
    for _ in keep_trying():
        if (glance := source.glance()) and shows(glance.picture, AFTER[0]):
            break
    assert source.moves == moves
    assert shows(source.take().rgb, AFTER[0])


@pytest.mark.parametrize("camera", [*CAMERAS, "file"], indirect=True)
def test_a_source_turns_its_pictures_and_opens_again_after_closing(camera):
    turned = camera.source.settings.changed(camera={"rotation": 90})
    with closing(reconfigured(camera.source, turned)) as source:
        for _ in range(2):
            assert shows(source.take().rgb, np.rot90(BEFORE[0], -1))
            assert shows(source.watch([Band.VISIBLE]).reference.picture, np.rot90(BEFORE[0], -1))
            source.close()
            source.close()


@pytest.mark.parametrize("camera", CAMERAS, indirect=True)
def test_a_source_reports_a_lost_camera_and_finds_it_again(camera):
    source = camera.source
    source.take()
    camera.cut()
    with pytest.raises(RigError) as lost:
        for _ in keep_trying():
            source.glance()
    source.recover(lost.value)
    with pytest.raises(RigError) as still_lost:
        source.take()
    assert "s3cret" not in f"{lost.value} {still_lost.value}"
    source.recover(still_lost.value)
    camera.change()
    camera.mend()
    assert shows(source.take().rgb, AFTER[0])

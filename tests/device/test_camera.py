import inspect
import json
import os
import subprocess
import sys
import weakref
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.rigs import simulated_rig, take_pair
from nirscene.device import camera as adapter
from nirscene.device.errors import RigError
from nirscene.device.frames import Band, Controls
from nirscene.device.simulated import camera as stand_in
from nirscene.device.simulated.optics import CROSSTALK

CONTROLS = Controls(700, 1.3, (1.6, 1.6), 0.5)

# In a process of its own, because importing picamera2 needs mocks of a Pi's libraries.
REAL_SIGNATURES = """
import inspect, json, sys
from unittest.mock import MagicMock
for name in ("libcamera", "videodev2", "prctl", "piexif", "simplejpeg", "pidng", "pidng.camdefs",
             "pidng.core", "pykms", "av", "jsonschema", "tqdm", "libarchive", "OpenEXR"):
    sys.modules[name] = MagicMock()
import picamera2
print(json.dumps({
    cls.__name__: {
        name: None if isinstance(member, property) else
              list(inspect.signature(getattr(cls, name)).parameters)
        for name, member in vars(cls).items()
        if isinstance(member, (property, staticmethod)) or inspect.isfunction(member)
    } | {"source": inspect.getsource(cls.__init__)}
    for cls in (picamera2.Picamera2, picamera2.CompletedRequest)
}))
"""


@pytest.mark.skipif(not find_spec("picamera2"), reason="needs `pip install --no-deps picamera2`")
def test_the_stand_in_accepts_only_calls_that_picamera2_accepts():
    real = json.loads(subprocess.check_output([sys.executable, "-c", REAL_SIGNATURES]))
    for cls in (stand_in.Picamera2, stand_in.CompletedRequest):
        names = [name for name in vars(cls) if not name.startswith("_")]
        for name in names + ["__init__"] * (cls is stand_in.Picamera2):
            theirs = real[cls.__name__][name]
            if isinstance(vars(cls)[name], property):
                assert theirs is None, name
                continue
            ours = inspect.signature(getattr(cls, name)).parameters
            positional = [key for key, p in ours.items() if p.kind is not p.KEYWORD_ONLY]
            assert positional == theirs[: len(positional)], name
            assert set(ours) <= set(theirs), name
    for attribute in ("self.notifymeread", "self.notifyme_w"):
        assert attribute in real["Picamera2"]["source"]
    assert "self.config" in real["CompletedRequest"]["source"]


def test_the_camera_opens_with_noir_tuning_and_its_full_field():
    rig, world = simulated_rig()
    frame = rig.camera.grab(CONTROLS, 0)
    assert world.camera.tuning["file"] == "imx219_noir.json"
    assert frame.mosaic.shape == (240, 320)
    assert frame.rgb.shape == (120, 160, 3)


def test_no_failed_opening_keeps_libcamera_and_its_default_tuning_alive(monkeypatch):
    rig, world = simulated_rig()
    construct, failed = stand_in.Picamera2.__init__, weakref.WeakSet()

    def in_a_cycle(device, number, tuning):
        assert not (tuning and failed)
        if world.fault:
            device.controls = [device]  # as the real one's refer back to it
            failed.add(device)
        construct(device, number, tuning=tuning)

    monkeypatch.setattr(stand_in.Picamera2, "__init__", in_a_cycle)
    world.fault = "busy"
    with pytest.raises(RigError, match="Another program"):
        take_pair(rig)
    world.fault = None
    take_pair(rig)
    assert world.camera.tuning


@pytest.mark.parametrize(
    ("modes", "chosen"),
    [
        ({640: 1280, 1640: 3280, 1920: 1920, 3280: 3280}, 1640),  # IMX219
        ({1536: 3072, 2304: 4608, 4608: 4608}, 2304),  # IMX708
        ({640: 2560, 1296: 2592, 1920: 1928, 2592: 2592}, 1296),  # OV5647
    ],
)
def test_real_sensors_get_their_binned_full_field_mode(modes, chosen):
    listed = [
        {"size": (width, 0), "bit_depth": bits, "crop_limits": (0, 0, field, field * 3 // 4)}
        for width, field in modes.items()
        for bits in (10, 12)
    ]
    assert adapter._full_field_mode(listed, 640)["size"][0] == chosen
    widest = adapter._full_field_mode(listed, 2048)
    assert (widest["size"][0], widest["bit_depth"]) == (max(modes), 10)


@pytest.mark.parametrize("raw_format", ["SBGGR10", "SRGGB16", "SGBRG12", "SGRBG16"])
def test_red_stays_red_in_every_raw_format(raw_format):
    rig, world = simulated_rig()
    world.raw_format = raw_format
    world.optics.show(np.full((8, 8, 3), (255, 0, 0), np.uint8), np.zeros((8, 8), np.uint8))
    frame = rig.camera.grab(Controls(1000, 1, (1.57, 1.49), 0), 0)
    assert frame.rgb.mean(axis=(0, 1)) == pytest.approx([255, 0, 0], abs=12)
    raw = CROSSTALK[:, 0] / (1.57 * 1.09, 1, 1.49)
    assert frame.thumbnail.mean(axis=(0, 1)) == pytest.approx(raw, abs=0.015)
    assert frame.grey().mean() == pytest.approx(raw.mean(), abs=0.005)


@pytest.mark.parametrize("raw_format", ["BGGR_PISP_COMP1", "SBGGR10_CSI2P", "SBGGR8", "R10"])
def test_a_raw_format_that_cannot_be_read_is_named(raw_format):
    rig, world = simulated_rig()
    world.raw_format = raw_format
    with pytest.raises(RigError, match=f"as {raw_format}, which"):
        rig.shoot(Band.VISIBLE)
    assert world.camera.held_requests == 0


def test_a_sensor_with_only_8_bit_modes_is_refused():
    rig, world = simulated_rig()
    world.optics.sensor = replace(world.optics.sensor, bits=8)
    with pytest.raises(RigError, match="10 bits or more"):
        rig.shoot(Band.VISIBLE)


def test_a_sensor_without_a_noir_tuning_gets_its_plain_one(monkeypatch):
    load = stand_in.Picamera2.load_tuning_file

    def plain_only(name):
        if "noir" in name:
            raise RuntimeError("Tuning file not found")
        return load(name)

    monkeypatch.setattr(stand_in.Picamera2, "load_tuning_file", staticmethod(plain_only))
    rig, world = simulated_rig()
    rig.shoot(Band.VISIBLE)
    assert world.camera.tuning["file"] == "imx219.json"


def test_a_frame_has_the_controls_asked_for_and_began_after_the_moment_given():
    rig, world = simulated_rig()
    frame = rig.camera.grab(CONTROLS, 0)
    assert frame.exposure_s == pytest.approx(700e-6 * 1.3, rel=0.03)
    assert rig.camera.grab(CONTROLS, 5.01).began_s == pytest.approx(5.033, abs=0.002)
    assert (world.frames_rendered, world.camera.held_requests) == (2, 0)


def test_controls_beyond_the_sensor_are_clamped_and_not_waited_for_in_vain():
    rig, _ = simulated_rig()
    assert rig.camera.grab(Controls(5, 16, (1, 1), 0), 0).metadata["AnalogueGain"] < 11


def test_controls_that_the_library_loses_are_sent_again(monkeypatch):
    rig, world = simulated_rig()
    camera = rig.camera
    with monkeypatch.context() as patch:
        patch.setattr(world.camera, "set_controls", lambda controls: None)
        camera.send(CONTROLS)
    assert camera.grab(CONTROLS, 0).exposure_s == pytest.approx(700e-6 * 1.3, rel=0.03)


def test_controls_that_never_apply_end_in_an_error():
    rig, world = simulated_rig()
    world.delay_frames = 1000
    with pytest.raises(RigError, match="keeps giving"):
        rig.camera.grab(CONTROLS, 0)
    assert world.camera.held_requests == 0


def test_a_request_is_released_when_reading_it_fails(monkeypatch):
    rig, world = simulated_rig()
    monkeypatch.setattr(stand_in.CompletedRequest, "make_array", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rig.shoot(Band.VISIBLE)
    assert world.camera.held_requests == 0


@pytest.mark.parametrize(("fault", "layer"), [("busy", "busy"), ("unplugged", "camera")])
def test_failing_to_open_names_the_layer_and_leaks_no_descriptor(fault, layer, monkeypatch):
    rig, world = simulated_rig()
    world.fault = fault
    pipes, make_pipe = [], os.pipe
    monkeypatch.setattr(os, "pipe", lambda: pipes.append(make_pipe()) or pipes[-1])
    with pytest.raises(RigError) as raised:
        rig.shoot(Band.VISIBLE)
    assert raised.value.layer == layer
    for descriptor in pipes[0]:
        with pytest.raises(OSError, match="Bad file descriptor"):
            os.fstat(descriptor)


@pytest.mark.parametrize(
    ("source", "layer"),
    [
        ("import libcamera_which_is_absent", "library"),
        ("raise ValueError('numpy.dtype size changed, may indicate incompatibility')", "numpy"),
    ],
)
def test_a_broken_import_names_its_layer(source, layer, tmp_path, monkeypatch):
    (tmp_path / "picamera2.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RigError) as raised:
        adapter.import_picamera2()
    assert raised.value.layer == layer

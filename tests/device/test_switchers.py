import io
import re
from pathlib import Path

import pytest
from gpiozero import OutputDevice

from benchmarks.rigs import simulated_rig, take_pair
from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.settings import RigSettings
from nirscene.device.switchers import ask_person
from nirscene.live.settings_file import load_settings
from nirscene.pipeline.errors import SettingsError

SWITCHERS = [
    {"kind": "h-bridge", "pins": [17, 27]},
    {"kind": "level", "pins": [17]},
    {"kind": "servo", "pins": [18]},
    {"kind": "manual", "pins": []},
]
EXAMPLES = sorted((Path(__file__).parents[2] / "deploy" / "examples").glob("*.yaml"))


@pytest.mark.parametrize("reversed_", [False, True])
@pytest.mark.parametrize("switcher", SWITCHERS, ids=lambda switcher: switcher["kind"])
def test_each_switcher_reaches_both_bands_and_closes_with_every_pin_off(switcher, reversed_):
    rig, world = simulated_rig(switcher=switcher | {"reversed": reversed_}, lamp_pin=22)
    with rig:
        for band in [Band.NIR, Band.VISIBLE, Band.NIR, Band.VISIBLE]:
            assert rig.shoot(band).metadata["SimulatedPosition"] == (band is Band.NIR)
    rig.close()
    assert not any(world.mechanism.levels.values())
    assert world.camera is None


def test_an_h_bridge_pulses_one_input_for_the_time_set():
    rig, world = simulated_rig(switcher={"pulse_s": 0.05})
    assert rig.switcher.move(Band.NIR, 0.3) == pytest.approx(0.3)
    assert rig.clock.now() == pytest.approx(0.05)
    pins = [world.mechanism.pin_factory.pin(number) for number in (17, 27)]
    assert [[entry.state for entry in pin.states] for pin in pins] == [[0], [0, 1, 0]]


@pytest.mark.parametrize("switcher", [SWITCHERS[0], SWITCHERS[2]], ids=["h-bridge", "servo"])
def test_an_interrupted_pulse_still_ends(switcher, monkeypatch):
    rig, world = simulated_rig(switcher=switcher)
    driven = []

    def interrupt(_seconds):
        driven.append(any(world.mechanism.levels.values()))
        raise KeyboardInterrupt

    monkeypatch.setattr(rig.clock, "sleep", interrupt)
    with pytest.raises(KeyboardInterrupt):
        rig.select(Band.NIR)
    assert driven[0]
    assert not any(world.mechanism.levels.values())
    assert rig.band is None


def test_a_servo_is_never_let_go_with_its_signal_high():
    rig, world = simulated_rig(switcher=SWITCHERS[2])
    for band in list(Band) * 75:
        rig.switcher.move(band, 0.3)
        assert world.mechanism.levels[18] == 0
    assert world.mechanism.moves == 149


def test_a_pin_in_use_is_named_and_the_other_is_let_go():
    rig, world = simulated_rig()
    with (
        OutputDevice(27, pin_factory=world.mechanism.pin_factory),
        pytest.raises(RigError, match="GPIO27") as raised,
    ):
        rig.select(Band.NIR)
    assert raised.value.layer == "pins"
    assert rig.shoot(Band.NIR).metadata["SimulatedPosition"] == 1


def test_the_lamp_lights_the_nir_shot_and_is_off_after_it_by_day():
    rig, world = simulated_rig("ir-lamp", lamp_pin=22)
    assert take_pair(rig).dark_bands == (Band.VISIBLE,)
    rig, world = simulated_rig("day", lamp_pin=22)
    take_pair(rig)
    assert [entry.state for entry in world.mechanism.pin_factory.pin(22).states] == [0, 1, 0]


def test_the_manual_switcher_asks_a_person_and_needs_one(monkeypatch, capsys):
    typed = io.StringIO("\nrest")
    monkeypatch.setattr("sys.stdin", typed)
    with pytest.raises(RigError, match="No filter switcher is set up"):
        ask_person(Band.NIR)
    typed.isatty = lambda: True
    ask_person(Band.NIR)
    assert "long-pass filter" in capsys.readouterr().err
    assert typed.read() == "rest"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"switcher": {"kind": "h-bridge", "pins": [17, 17]}}, "2 distinct"),
        ({"switcher": {"kind": "level"}}, "1 distinct"),
        ({"switcher": {"kind": "level", "pins": [40]}}, "27"),
        ({"switcher": {"pulse_s": "100"}}, "pulse_s"),
        ({"switcher": {"kind": "level", "pins": [4]}, "lamp_pin": "4"}, "also a pin"),
        ({"switcher": {"setle_s": "1"}}, "did you mean 'settle_s'"),
    ],
)
def test_unsafe_or_mistyped_settings_are_refused(values, cause):
    with pytest.raises(SettingsError, match=cause):
        RigSettings.parse(values)


def test_there_is_a_valid_example_for_each_switcher():
    kinds = {load_settings(path).switcher.kind for path in EXAMPLES}
    assert kinds == {switcher["kind"] for switcher in SWITCHERS}


def test_the_manual_lists_exactly_the_settings_there_are():
    manual = (Path(__file__).parents[2] / "docs" / "rig.md").read_text()
    listed = re.findall(r"(?m)^\| `([\w.]+)` \|", manual.partition("## Settings")[2])
    keys = [
        f"{key}.{inner}" if inner else key
        for key, value in RigSettings().model_dump().items()
        for inner in (value if isinstance(value, dict) else [None])
    ]
    assert listed == keys

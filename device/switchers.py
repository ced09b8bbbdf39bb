"""Filter switchers on gpiozero. None can report its position, and any may be wired backwards."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from nirscene.device.clock import Clock
from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.settings import RigSettings

Prompt = Callable[[Band], None]

SERVO_STOP_S = 0.04  # two of its cycles
_BY_HAND = {
    Band.VISIBLE: "For colour, hold the IR-cut filter (the clear one) over the lens",
    Band.NIR: "For NIR, swap it for the long-pass filter (the dark one), if you have one",
}


def ask_person(band: Band) -> None:
    if not sys.stdin.isatty():
        fix = "Set `switcher.kind` and `switcher.pins`, or use a terminal to change filters by hand"
        raise RigError("pins", "No filter switcher is set up", fix)
    print(f"{_BY_HAND[band]}, and press Enter.", file=sys.stderr)
    sys.stdin.readline()


class Switcher:
    """Owns the rig's pins. Closing it, once or more, leaves the coil and the lamp off."""

    def __init__(
        self, settings: RigSettings, clock: Clock, pin_factory: Any, prompt: Prompt
    ) -> None:
        self._settings = settings.switcher
        self.pins = settings.switcher.pins
        self._clock = clock
        self._prompt = prompt
        self._pin_factory = pin_factory
        quietly = warnings.catch_warnings(action="ignore")  # gpiozero warns of each back end
        with _explaining_pin_errors(), quietly, ExitStack() as self._claimed:
            self._outputs = [
                self._claim(pin, servo=self._settings.kind == "servo") for pin in self.pins
            ]
            self._lamp = None if settings.lamp_pin is None else self._claim(settings.lamp_pin)
            self._claimed = self._claimed.pop_all()

    def move(self, band: Band, settle_s: float) -> float:
        """Start the filter towards `band`; returns the time at which it will have settled."""
        settings = self._settings
        if settings.kind == "manual":
            self._prompt(band)
        settled_s = self._clock.now() + settle_s
        side = int((band is Band.NIR) != settings.reversed)
        with _explaining_pin_errors():
            if settings.kind == "level":
                self._outputs[0].value = not side  # high is visible
            elif settings.kind == "h-bridge":
                self._drive(self._outputs[side], 1, settings.pulse_s)
            elif settings.kind == "servo":  # let go once there, or it jitters
                self._drive(self._outputs[0], settings.servo_positions[side], settle_s)
        return max(settled_s, self._clock.now())

    def light(self, on: bool) -> bool:
        """Switch the IR lamp, if there is one. True if that changed anything."""
        if self._lamp is None or bool(self._lamp.value) == on:
            return False
        self._lamp.value = on
        return True

    def close(self) -> None:
        self._claimed.close()

    def _claim(self, pin: int, servo: bool = False) -> Any:
        from gpiozero import OutputDevice, Servo

        if servo:
            output = Servo(pin, initial_value=None, pin_factory=self._pin_factory)
        else:
            output = OutputDevice(pin, pin_factory=self._pin_factory)
        self._claimed.enter_context(output)
        self._claimed.callback(self._rest, output)  # before closing, which leaves the pin floating
        return output

    def _drive(self, output: Any, value: float, seconds: float) -> None:
        """Hold `value` for `seconds`. It blocks, so that no other work can lengthen a pulse."""
        try:
            output.value = value
            self._clock.sleep(seconds)
        finally:
            self._rest(output)

    def _rest(self, output: Any) -> None:
        """Leave the pin low, with no pulses."""
        try:
            if getattr(output, "pulse_width", None):  # a servo that is being driven
                # lgpio leaves the pin high if stopped during a pulse, so end the pulses first.
                output.pulse_width = 0
                self._clock.sleep(SERVO_STOP_S)
        finally:
            output.value = None  # detaches a servo, and is low for a plain output


@contextmanager
def _explaining_pin_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each pin library has exception types of its own
        fix = (
            "Check `switcher.pins`, that no other program holds them, that python3-lgpio is "
            "installed, that you are in the gpio group and that the current folder is writable"
        )
        raise RigError("pins", f"The GPIO pins cannot be driven ({error})", fix) from error

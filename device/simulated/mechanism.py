"""A filter that gpiozero's mock pins move, taking time to travel."""

from collections.abc import Callable

import numpy as np
from gpiozero.pins.mock import MockFactory, MockPWMPin

from nirscene.device.clock import Clock
from nirscene.device.frames import Band
from nirscene.device.settings import RigSettings

SERVO_PERIOD_S = 0.02


class Mechanism:
    """Wired to the pins in `wiring`. Positions run from 0 (visible) to 1 (NIR)."""

    def __init__(self, wiring: RigSettings, clock: Clock, random: np.random.Generator) -> None:
        self.wiring = wiring
        self.travel_s = 0.2
        self.stuck = False
        self.moves = 0
        self.levels: dict[int, float] = {}  # by pin; a duty cycle for a servo
        self._clock = clock
        self._origin = self._target = self._left_s = 0.0
        self.pin_factory = MockFactory(pin_class=_lgpio_pin(self._pin_changed, clock, random))

    @property
    def lamp_on(self) -> bool:
        """A lamp with no pin is always on."""
        return self.wiring.lamp_pin is None or bool(self.levels.get(self.wiring.lamp_pin))

    def position(self, time_s: float) -> float:
        travelled = max(time_s - self._left_s, 0) / self.travel_s
        if self._target > self._origin:
            return min(self._origin + travelled, self._target)
        return max(self._origin - travelled, self._target)

    def move_by_hand(self, band: Band) -> None:
        self._head_for(band is Band.NIR)

    def _pin_changed(self, pin: int, level: float) -> None:
        self.levels[pin] = level
        switcher = self.wiring.switcher
        if pin not in switcher.pins:
            return
        if switcher.kind == "level":
            side = not level
        elif not level or (switcher.kind == "servo" and level == 1):  # no pulse: it stays put
            return
        elif switcher.kind == "h-bridge":
            side = pin == switcher.pins[1]
        else:
            angle = (level * 20 - 1.5) * 2  # 1 to 2 ms of every 20
            visible, nir = switcher.servo_positions
            side = abs(angle - nir) < abs(angle - visible)
        self._head_for(side != switcher.reversed)

    def _head_for(self, nir: bool) -> None:
        if not self.stuck and nir != self._target:
            now_s = self._clock.now()
            self._origin, self._target, self._left_s = self.position(now_s), float(nir), now_s
            self.moves += 1


def _lgpio_pin(
    report: Callable[[int, float], None], clock: Clock, random: np.random.Generator
) -> type:
    """A class of mock pin that reports each change, and stops PWM as carelessly as lgpio does."""

    class Pin(MockPWMPin):  # type: ignore[misc]
        _frequency: float | None
        _last_duty = 0.0  # of the pulses still being sent
        _last_pulse_ends_s = 0.0

        def _change_state(self, value: float) -> bool:
            if self._frequency and self._state and not value:  # the cycle under way is finished
                self._last_duty, self._last_pulse_ends_s = self._state, clock.now() + SERVO_PERIOD_S
            changed = bool(super()._change_state(value))
            del self.states[:-100]  # the mock would log without end
            report(int(self.info.name.removeprefix("GPIO")), value)
            return changed

        def _set_frequency(self, value: float | None) -> None:
            if value is None and self._frequency:  # the pin stays as it happens to be
                duty = self._state or self._last_duty * (clock.now() < self._last_pulse_ends_s)
                self._frequency = None
                self._change_state(float(random.random() < duty))
            self._frequency = value

    return Pin

"""A filter that gpiozero's mock pins move, taking time to travel."""

from collections.abc import Callable

from gpiozero.pins.mock import MockFactory, MockPWMPin

from nirscene.device.clock import Clock
from nirscene.device.frames import Band
from nirscene.device.settings import RigSettings


class Mechanism:
    """Wired to the pins in `wiring`. Positions run from 0 (visible) to 1 (NIR)."""

    def __init__(self, wiring: RigSettings, clock: Clock, travel_s: float = 0.2) -> None:
        self.wiring = wiring
        self.travel_s = travel_s
        self.stuck = False
        self.moves = 0
        self.levels: dict[int, float] = {}  # by pin; a duty cycle for a servo
        self._clock = clock
        self._origin = self._target = self._left_s = 0.0
        self.pin_factory = MockFactory(pin_class=_reporting_pin(self._pin_changed))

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
        elif not level:  # a latch or an unpowered servo stays put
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


def _reporting_pin(report: Callable[[int, float], None]) -> type:
    class ReportingPin(MockPWMPin):  # type: ignore[misc]
        def _change_state(self, value: float) -> bool:
            changed = bool(super()._change_state(value))
            del self.states[:-100]  # the mock would log without end
            report(int(self.info.name.removeprefix("GPIO")), value)
            return changed

    return ReportingPin

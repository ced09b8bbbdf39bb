"""Named models that share each pair and its registration, each with a steady state."""

from collections.abc import Callable
from datetime import UTC, datetime
from threading import Lock

from nirscene.device.bands import CapturedPair
from nirscene.device.settings import SteadySettings
from nirscene.live.events import StateChange
from nirscene.live.steady import CAMERA_FAULT, TOO_DARK, UNKNOWN, SteadyState
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment, align
from nirscene.pipeline.result import Result
from nirscene.pipeline.stopwatch import Stopwatch


class Recognisers:
    """Models may be set and removed from any thread; the change applies from the next pair."""

    def __init__(self, announce: Callable[[StateChange], None]) -> None:
        self._announce = announce
        self._entries: dict[str, tuple[Model, SteadyState]] = {}  # replaced, never changed
        self._changing = Lock()
        self._faulty = False
        self._seed: Alignment | None = None

    @property
    def models(self) -> dict[str, Model]:
        return {name: model for name, (model, _) in self._entries.items()}

    @property
    def states(self) -> dict[str, str]:
        return {name: self._shown(steady) for name, (_, steady) in self._entries.items()}

    @property
    def undecided(self) -> bool:
        return any(steady.undecided for _, steady in self._entries.values())

    def set(self, name: str, model: Model | None) -> None:
        """A model that replaces another keeps its state, if it knows that class."""
        with self._changing:
            entries = dict(self._entries)
            if model is None:
                entries.pop(name, None)
            else:
                state = entries[name][1].state if name in entries else UNKNOWN
                known = state in (*model.classes, TOO_DARK)
                entries[name] = model, SteadyState(state if known else UNKNOWN)
            self._entries = entries

    def set_faulty(self, faulty: bool) -> None:
        """A fault shows at once, and what was seen before it must be seen afresh."""
        if faulty != self._faulty:
            before, self._faulty = self.states, faulty
            for name, (_, steady) in self._entries.items():
                steady.forget()
                self._changed(name, before.get(name, UNKNOWN), self._shown(steady))

    def recognise(
        self, pair: CapturedPair, time_s: float, settings: SteadySettings, stopwatch: Stopwatch
    ) -> tuple[dict[str, Result], dict[str, str], dict[str, str]]:
        """By model name: the results, the reasons for those withheld, and the states."""
        entries = self._entries
        if fault := pair.verdict.fault:
            states = {name: self._shown(steady) for name, (_, steady) in entries.items()}
            return {}, dict.fromkeys(entries, str(fault)), states
        alignment: Alignment | bool = False
        if not pair.too_dark and any(model.needs_nir for model, _ in entries.values()):
            alignment = align(Pair(pair.rgb, pair.nir), self._seed)
            self._seed = alignment if alignment.accepted else self._seed
            stopwatch.lap("register")
        results, withheld, states = {}, {}, {}
        for name, (model, steady) in entries.items():
            if pair.too_dark or (not model.needs_nir and not pair.rgb.any()):
                vote = withheld[name] = TOO_DARK
            else:
                try:
                    results[name] = model.classify(pair.rgb, pair.nir, register=alignment)
                    vote = steady.vote_of(results[name], settings)
                except InputError as error:  # such as a region too small for this camera
                    vote, withheld[name] = UNKNOWN, str(error)
            previous = steady.state
            steady.count(vote, time_s, settings)
            states[name] = steady.state
            self._changed(name, previous, steady.state)
        stopwatch.lap("recognise")
        return results, withheld, states

    def _shown(self, steady: SteadyState) -> str:
        return CAMERA_FAULT if self._faulty else steady.state

    def _changed(self, name: str, previous: str, state: str) -> None:
        if state != previous:
            self._announce(StateChange(datetime.now(UTC), name, previous, state))

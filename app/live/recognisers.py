"""Named models that share each pair, each with its own steady state."""

from dataclasses import dataclass, field

from nirscene.device.captured import CapturedPair
from nirscene.device.frames import Band
from nirscene.device.settings import SteadySettings
from nirscene.device.source import Notice
from nirscene.live.failures import error_in_words
from nirscene.live.pace import Interest
from nirscene.live.steady import SteadyState
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Result
from nirscene.pipeline.settings import Region
from nirscene.pipeline.states import CAMERA_FAULT, TOO_DARK, UNKNOWN
from nirscene.pipeline.steadying import Pose

NEEDS_NIR = "It was taught with NIR, which this camera does not give. Teach it again with this one"

Transition = tuple[str, str, str]  # a model's name, its previous state and its new one


@dataclass
class Answers:
    """What the models made of one pair, by model name."""

    results: dict[str, Result] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)  # why the others gave no result
    states: dict[str, str] = field(default_factory=dict)
    changes: list[Transition] = field(default_factory=list)
    errors: dict[str, Exception] = field(default_factory=dict)  # of the models that crashed


@dataclass
class _Entry:
    model: Model
    steady: SteadyState
    last: Result | None = None  # its latest result

    @property
    def pose(self) -> Pose | None:
        """The last good fit to the taught view, which holds while the picture gives none."""
        return self.last.pose if self.last else None

    @property
    def region(self) -> Region:
        """Where in the picture the model is looking now."""
        roi = self.model.settings.roi
        return self.pose.region_now(roi) if self.pose and roi else roi or Region()


class Recognisers:
    """The models of one camera. For the loop's thread alone."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._faulty = False

    @property
    def states(self) -> dict[str, str]:
        return {name: self._shown(entry) for name, entry in self._entries.items()}

    @property
    def interest(self) -> Interest:
        entries = self._entries
        bands = (band for entry in entries.values() for band in entry.model.manifest.telling_bands)
        return Interest(
            {name: entry.region for name, entry in entries.items()},
            frozenset(map(Band, bands)),
            undecided=any(entry.steady.undecided for entry in entries.values()),
        )

    @property
    def notices(self) -> tuple[Notice, ...]:
        fix = "Turn it back, or teach the new view"
        return tuple(
            Notice("moved", f"The camera has moved too far for {name!r} to find its view. {fix}.")
            for name, entry in self._entries.items()
            if entry.last and entry.last.reason == "moved"
        )

    def set(self, name: str, model: Model | None) -> list[Transition]:
        """A model that replaces another keeps its state, if it knows that class."""
        before, entries = self.states, self._entries
        if model is None:
            entries.pop(name, None)
        else:
            state = entries[name].steady.state if name in entries else UNKNOWN
            entries[name] = _Entry(model, SteadyState(state_kept_by(model, state)))
        return self._changes_since(before)

    def set_faulty(self, faulty: bool) -> list[Transition]:
        """A fault shows at once, and what was seen before it must be seen afresh."""
        if faulty == self._faulty:
            return []
        before, self._faulty = self.states, faulty
        for entry in self._entries.values():
            entry.steady.forget()
        return self._changes_since(before)

    def forget_view(self) -> None:
        """The pictures now come from another camera, or another way up."""
        for entry in self._entries.values():
            entry.last = None

    def recognise(self, pair: CapturedPair, time_s: float, settings: SteadySettings) -> Answers:
        answers = Answers()
        for name, entry in self._entries.items():
            previous = self._shown(entry)
            try:
                answer = _answer(entry, pair)
            except Exception as error:  # the other models go on
                answers.errors[name], answer = error, f"It failed: {error_in_words(error)}"
            if isinstance(answer, Result):
                entry.last = answers.results[name] = answer
                vote = entry.steady.vote_of(answer, settings)
                leaning = answer.best if answer.reason == "weak evidence" else None
            else:
                answers.withheld[name] = answer
                vote, leaning = TOO_DARK if answer == TOO_DARK else UNKNOWN, None
            if not pair.fault:
                entry.steady.count(vote, time_s, settings, leaning)
            state = answers.states[name] = self._shown(entry)
            if state != previous:
                answers.changes.append((name, previous, state))
        return answers

    def _shown(self, entry: _Entry) -> str:
        return CAMERA_FAULT if self._faulty else entry.steady.state

    def _changes_since(self, before: dict[str, str]) -> list[Transition]:
        states = self.states.items()
        return [(name, before[name], now) for name, now in states if before.get(name, now) != now]


def state_kept_by(model: Model, state: str) -> str:
    """The state with which `model` begins, when it replaces a model that was in `state`."""
    return state if state in (*model.classes, TOO_DARK) else UNKNOWN


def _answer(entry: _Entry, pair: CapturedPair) -> Result | str:
    """The model's result, or why it has none."""
    model = entry.model
    if pair.fault:
        return str(pair.fault)
    if model.needs_nir and pair.nir is None:
        return NEEDS_NIR
    dark = pair.too_dark or (not model.needs_nir and Band.VISIBLE in pair.dark_bands)
    if dark and not any(plain.blind for plain in model.manifest.plain_classes):
        return TOO_DARK
    try:
        result = model.classify(pair.rgb, pair.nir, register=pair.alignment, last_pose=entry.pose)
    except InputError as error:  # such as a region too small for this camera
        return str(error)
    # A class may have been taught from black pictures, such as those inside a shut box.
    return TOO_DARK if dark and result.label is None else result

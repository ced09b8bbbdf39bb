"""Named models that share each pair, each with a confirmed state, or one for each region."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from nirscene.device.captured import CapturedPair
from nirscene.device.frames import Band
from nirscene.device.settings import ConfirmSettings
from nirscene.device.source import Notice
from nirscene.live.confirming import ConfirmedState
from nirscene.live.failures import error_in_words
from nirscene.live.pace import Interest
from nirscene.live.region_states import split_name, state_names
from nirscene.live.stay import Stay
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Result
from nirscene.pipeline.settings import Region
from nirscene.pipeline.states import CAMERA_FAULT, TOO_DARK, UNKNOWN
from nirscene.pipeline.steadying import Pose

Transition = tuple[str, str, str]  # a state's name, what it was and what it is


@dataclass
class Answers:
    """What the models made of one pair, by model name."""

    results: dict[str, Result] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)  # why the others gave no result
    states: dict[str, str] = field(default_factory=dict)  # named as in `region_states`
    changes: list[Transition] = field(default_factory=list)
    errors: dict[str, Exception] = field(default_factory=dict)  # of the models that crashed


@dataclass
class _Entry:
    model: Model
    states: dict[str, ConfirmedState]  # by the name of the state
    last: Result | None = None  # its latest result
    stays: dict[str, Stay] = field(default_factory=dict)  # by state, if it finds what is unusual

    @property
    def pose(self) -> Pose | None:
        """The last good fit to the taught view, which holds while the picture gives none."""
        return self.last.pose if self.last else None

    @property
    def watched(self) -> dict[str, Region]:
        """Where in the picture the model is looking now, for each of its states."""
        pose, boxes = self.pose, self.model.settings.watched
        now = (pose.region_now(box) if pose and box != Region() else box for box in boxes)
        return dict(zip(self.states, now, strict=True))


class Recognisers:
    """The models of one camera. For the loop's thread alone."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._faulty = False

    @property
    def states(self) -> dict[str, str]:
        states = {key: confirmed.state for key, confirmed in self._confirmed.items()}
        return dict.fromkeys(states, CAMERA_FAULT) if self._faulty else states

    @property
    def interest(self) -> Interest:
        entries = self._entries
        bands = (band for entry in entries.values() for band in entry.model.manifest.telling_bands)
        stays = (stay for entry in entries.values() for stay in entry.stays.values())
        return Interest(
            {key: box for entry in entries.values() for key, box in entry.watched.items()},
            frozenset(map(Band, bands)),
            undecided=any(confirmed.undecided for confirmed in self._confirmed.values()),
            due_s=min((stay.due_s for stay in stays), default=math.inf),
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
        before, old = self.states, self._entries.get(name)
        if model is None:
            self._entries.pop(name, None)
        else:
            held = {key: each.state for key, each in old.states.items()} if old else {}
            kept = states_kept_by(name, model, held)
            entry = self._entries[name] = _Entry(model, {k: ConfirmedState(kept[k]) for k in kept})
            if model.settings.head == "unusual":
                entry.stays = {key: Stay(model.settings.unusual.stay_s) for key in kept}
        return self._changes_since(before)

    def set_faulty(self, faulty: bool) -> list[Transition]:
        """A fault shows at once, and what was seen before it must be seen afresh."""
        if faulty == self._faulty:
            return []
        before, self._faulty = self.states, faulty
        for confirmed in self._confirmed.values():
            confirmed.forget()
        return self._changes_since(before)

    def forget_view(self) -> None:
        """The pictures now come from another camera, or another way up."""
        for entry in self._entries.values():
            entry.last = None

    def recognise(self, pair: CapturedPair, time_s: float, settings: ConfirmSettings) -> Answers:
        answers, before = Answers(), self.states
        for name, entry in self._entries.items():
            try:
                answer = _answer(entry, pair)
            except Exception as error:  # the other models go on
                answers.errors[name], answer = error, f"It failed: {error_in_words(error)}"
            if isinstance(answer, Result):
                entry.last = answers.results[name] = answer
            else:
                answers.withheld[name] = answer
            for key, confirmed in entry.states.items() if not pair.fault else ():
                vote, leaning = TOO_DARK if answer == TOO_DARK else UNKNOWN, None
                if isinstance(answer, Result):
                    own = answer.regions.get(split_name(key)[1] or "", answer)
                    leaning = own.best if own.reason == "weak evidence" else None
                    vote = confirmed.vote_of(own, settings)
                if stay := entry.stays.get(key):
                    vote = stay.vote(vote, confirmed.state, time_s)
                confirmed.count(vote, time_s, settings, leaning)
        answers.states, answers.changes = self.states, self._changes_since(before)
        return answers

    @property
    def _confirmed(self) -> dict[str, ConfirmedState]:
        return {key: one for entry in self._entries.values() for key, one in entry.states.items()}

    def _changes_since(self, before: dict[str, str]) -> list[Transition]:
        states = self.states.items()
        return [(name, before[name], now) for name, now in states if before.get(name, now) != now]


def states_kept_by(name: str, model: Model, states: Mapping[str, str]) -> dict[str, str]:
    """The states with which `model` begins, when it replaces a model that was in `states`."""
    known = (*model.classes, TOO_DARK)
    keys = state_names(name, model)
    return {key: states[key] if states.get(key) in known else UNKNOWN for key in keys}


def _answer(entry: _Entry, pair: CapturedPair) -> Result | str:
    """The model's result, or why it has none."""
    model = entry.model
    if pair.fault:
        return str(pair.fault)
    dark = pair.too_dark or (not model.needs_nir and Band.VISIBLE in pair.dark_bands)
    if dark and not any(plain.blind for plain in model.manifest.plain_classes):
        return TOO_DARK
    try:
        result = model.classify_pair(pair.pixels, register=pair.alignment, last_pose=entry.pose)
    except InputError as error:  # such as a region too small for this camera
        return str(error)
    # A class may have been taught from black pictures, such as those inside a shut box.
    unnamed = result.label is None and not any(result.counts.values())
    return TOO_DARK if dark and unnamed else result

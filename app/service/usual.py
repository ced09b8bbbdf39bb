"""Recognisers that report what is unusual teach themselves: first at once, then gradually."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from nirscene.device.captured import CapturedPair
from nirscene.live.events import Reading
from nirscene.pipeline.describer import view_for
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.light import measure_light
from nirscene.pipeline.unusual.learning import Gradual
from nirscene.pipeline.unusual.teaching import Teacher
from nirscene.store.disk import disk_is_full
from nirscene.store.errors import ConflictError, MissingError
from nirscene.store.places import TRASH
from nirscene.store.recogniser import Recogniser

if TYPE_CHECKING:
    from nirscene.service.service import Service

FIRST_PAIRS = 3
VIEWS_PER_HOUR = 30  # enough for a quick dusk; a restless view must not wear the card out
_LOOK_EVERY_S = 1.0  # a fast camera's pairs are not all described a second time


def start_afresh(service: "Service", name: str) -> None:
    """Take the view as it is now for the usual one, and train. Earlier views go to the trash."""
    recogniser = service.recogniser(name)
    if not recogniser.finds_unusual:
        raise InputError(f"{recogniser.name!r} was not made to report what is unusual")
    if busy := service.trainer.busy_with:
        raise ConflictError(f"{busy!r} is training; try again when it is done")
    service.trainer.get_ready()
    pairs = [service.setups[recogniser.camera].take_pair().pair for _ in range(FIRST_PAIRS)]
    for pair in pairs:
        view = view_for(pair.pixels, pair.matrix, recogniser.settings)
        if pair.too_dark or measure_light(view).blind:
            raise InputError("It is too dark or too bright to see the view; nothing was changed")

    def replace_views(it: Recogniser) -> None:
        earlier = it.usual_examples
        for pair in pairs:
            _keep(it, pair, learned=False)
        it.collection.move({pair.id: TRASH for pair in earlier})

    service.edit(recogniser.id, replace_views)
    service.train(recogniser.id)


@dataclass
class _Follower:
    """What is kept from pair to pair for one recogniser."""

    teacher: Teacher
    gradual: Gradual = field(default_factory=Gradual)
    looked_s: float = -_LOOK_EVERY_S
    learned_s: deque[float] = field(default_factory=lambda: deque(maxlen=VIEWS_PER_HOUR))


class SelfTeaching:
    """Files as examples the views that came gradually. `now_s` is a clock that never jumps."""

    def __init__(self, service: "Service", now_s: Callable[[], float] = time.monotonic) -> None:
        self._service, self._now_s = service, now_s
        self._followers: WeakKeyDictionary[Recogniser, _Follower] = WeakKeyDictionary()

    def offer(self, reading: Reading) -> None:
        """For one thread alone."""
        for name in (*reading.results, *reading.withheld):
            recogniser = self._service.recognisers.get(name)
            if recogniser and recogniser.finds_unusual and recogniser.settings.unusual.learn:
                self._follow(recogniser, reading)

    def _follow(self, recogniser: Recogniser, reading: Reading) -> None:
        model, now_s = recogniser.live_model, self._now_s()
        if model is None or model.settings.head != "unusual":
            return
        follower = self._followers.get(recogniser)
        if follower is None or follower.teacher.model is not model:
            # Someone has changed what is usual, so what came before proves nothing.
            follower = self._followers[recogniser] = _Follower(Teacher(model))
        result = reading.results.get(recogniser.name)
        if result is None or result.reason == "no signal":
            follower.gradual.see_nothing()
            return
        if result.reason == "different scenes" or now_s - follower.looked_s < _LOOK_EVERY_S:
            return
        follower.looked_s, teacher, pair = now_s, follower.teacher, reading.pair
        try:
            view = model.view_of(pair.pixels, register=pair.alignment, last_pose=result.pose)
            sight = teacher.sight_of(view)
        except InputError:  # the model is newer than the reading, and sees nothing in it
            return
        times_s = follower.learned_s
        may_save = len(times_s) < VIEWS_PER_HOUR or now_s - times_s[0] >= 3600
        if follower.gradual.worth_learning(teacher, sight, now_s) and may_save:
            times_s.append(now_s)
            with suppress(ConflictError, MissingError):  # it is training, or has just gone
                self._service.edit(recogniser.id, lambda it: _learn(it, reading, follower))


def _learn(recogniser: Recogniser, reading: Reading, follower: _Follower) -> None:
    collection = recogniser.collection
    if recogniser.live_model is not follower.teacher.model or disk_is_full(recogniser.folder):
        return
    _keep(recogniser, reading.pair, learned=True)
    if surplus := [pair.id for pair in recogniser.surplus_views()]:
        collection.move(dict.fromkeys(surplus, TRASH))
        collection.erase(surplus, TRASH)
    follower.teacher = Teacher(recogniser.live_model or follower.teacher.model)


def _keep(recogniser: Recogniser, pair: CapturedPair, *, learned: bool) -> None:
    collection = recogniser.collection
    place = collection.place_of(collection.ensure_class(recogniser.usual_class))
    collection.add(pair, place, {"captured": True, "learned": learned} | pair.notes)

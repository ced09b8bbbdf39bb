"""Run a model over recordings, on all cores, carrying on past those that fail."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import takewhile
from pathlib import Path
from threading import Event

from nirscene.offline.images import read_for_model
from nirscene.offline.pairing import Problem
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.episodes import Episode, Timeline, extend, longest_pause_s
from nirscene.offline.recordings.moments import Moment, problem_with
from nirscene.offline.recordings.thumbnails import thumbnail
from nirscene.offline.work import Progress, in_parallel, no_progress
from nirscene.pipeline.describer import enough_px
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.result import Result
from nirscene.pipeline.states import UNKNOWN

_STEP = "Scanning"
_BYTES_PER_PICTURE = 200_000  # of video that take about as long to scan as one picture
_OVERLAP = timedelta(seconds=5)

_Sighting = tuple[Pair, Result]


@dataclass(frozen=True)
class ScanOptions:
    """How recordings are read."""

    aligned: bool = False  # the halves of each pair line up already
    shortest_s: float = 2.0  # in ordinary video, a briefer state is no episode
    time_lapse_s: float | None = None  # between the frames of each video, in true time
    with_pictures: bool = False


@dataclass
class Scan:
    """What a scan found."""

    episodes: list[Episode] = field(default_factory=list)  # in order of their starts
    problems: list[Problem] = field(default_factory=list)
    time_lapses: list[Path] = field(default_factory=list)  # whose true speed is not known
    overlapping: list[Path] = field(default_factory=list)  # they begin before the last one ended


class VideoReading:
    """A model's results wherever one video's view changes. The attributes follow the reading."""

    def __init__(self, model: Model, recording: Recording, time_lapse_s: float | None) -> None:
        self._model, self._recording, self._time_lapse_s = model, recording, time_lapse_s
        self.is_time_lapse = False
        self.end = Moment(recording, 0.0)
        self.loss: str | None = None

    def results(
        self, on_progress: Callable[[float], None] = lambda share: None
    ) -> Iterator[tuple[Moment, Pair, Result]]:
        # Imported here, because pictures need no PyAV.
        from nirscene.offline.recordings.sampling import Sampler, is_time_lapse
        from nirscene.offline.recordings.video import Video

        model, recording = self._model, self._recording
        with Video(path := Path(recording.path), on_progress) as video:
            if self._time_lapse_s:
                recording = replace(recording, speed=self._time_lapse_s / video.frame_s)
            self.is_time_lapse = bool(self._time_lapse_s) or is_time_lapse(path)

            def judge(picture: Pair) -> _Sighting:
                return picture, model.classify_pair(picture)

            short_side_px = enough_px(model.settings)
            sampler = Sampler(
                video,
                lambda frame: judge(Pair(video.picture(frame, short_side_px), None)),
                lambda first, second: _states(first[1]) == _states(second[1]),
                every_frame=self.is_time_lapse,
            )
            for position_s, (pair, result) in sampler.samples():
                yield Moment(recording, position_s), pair, result
            self.end, self.loss = Moment(recording, video.reached_s), video.loss


def scan_recordings(
    model: Model,
    recordings: Sequence[Recording],
    options: ScanOptions,
    progress: Progress = no_progress,
    on_problem: Callable[[Problem], None] = lambda problem: None,
) -> Scan:
    """`recordings` are a catalogue's. Each problem is also reported as soon as it is met."""
    work = _Work(model, recordings, options, progress)
    parts = takewhile(lambda _: not work.stop.is_set(), in_parallel(work.part_of, recordings))
    # This thread only waits, so that at Ctrl-C it is free to stop those that are deep in a video.
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(_joined, recordings, parts, options, on_problem).result()
        finally:
            work.stop.set()


def _joined(
    recordings: Sequence[Recording],
    parts: Iterable["_Part"],
    options: ScanOptions,
    on_problem: Callable[[Problem], None],
) -> Scan:
    pause_s, scan, last_end = longest_pause_s(recordings), Scan(), None
    timelines: dict[str | None, Timeline] = defaultdict(lambda: Timeline(pause_s))
    for part, recording in zip(parts, recordings, strict=True):
        if part.problem:
            scan.problems.append(part.problem)
            on_problem(part.problem)
        if part.is_time_lapse and not options.time_lapse_s:
            scan.time_lapses.append(Path(recording.path))
        if last_end and recording.start and last_end - recording.start > _OVERLAP:
            scan.overlapping.append(Path(recording.path))
        for region, episodes in part.episodes.items():
            timelines[region].add(episodes)
            last_end = episodes[-1].end
    found = [e for timeline in timelines.values() for e in timeline.episodes(options.shortest_s)]
    places = {recording.path: index for index, recording in enumerate(recordings)}
    scan.episodes = sorted(
        found, key=lambda each: (places[each.first.recording.path], each.first.position_s or 0)
    )
    return scan


@dataclass
class _Part:
    """What one recording gave."""

    episodes: dict[str | None, list[Episode]] = field(default_factory=dict)  # by region
    problem: Problem | None = None
    is_time_lapse: bool = False


class _Work:
    """Scans one recording at a time on each of several threads, and adds up their progress."""

    def __init__(
        self,
        model: Model,
        recordings: Sequence[Recording],
        options: ScanOptions,
        progress: Progress,
    ) -> None:
        self._model, self._options, self._progress = model, options, progress
        self._total, self._done = sum(map(_effort, recordings)), 0.0
        self.stop = Event()
        progress(_STEP, 0, self._total)

    def part_of(self, recording: Recording) -> _Part:
        part, effort, reported = _Part(), _effort(recording), 0.0

        def advance(share: float) -> None:
            nonlocal reported
            if self.stop.is_set():
                raise InputError("the scan was stopped")
            self._done, reported = self._done + effort * (share - reported), share
            self._progress(_STEP, max(1, round(self._done)), self._total)

        try:
            if recording.is_video:
                self._scan_video(recording, part, advance)
            else:
                self._scan_picture(recording, part)
            advance(1)
        except InputError as error:
            part.problem = problem_with(recording, error)
        return part

    def _scan_picture(self, recording: Recording, part: _Part) -> None:
        pair = read_for_model(recording.files, self._model)
        result = self._model.classify_pair(pair, register=not self._options.aligned)
        self._note(part, Moment(recording), pair, result)

    def _scan_video(
        self, recording: Recording, part: _Part, advance: Callable[[float], None]
    ) -> None:
        reading = VideoReading(self._model, recording, self._options.time_lapse_s)
        for moment, pair, result in reading.results(advance):
            part.is_time_lapse = reading.is_time_lapse
            self._note(part, moment, pair, result)
        for episodes in part.episodes.values():
            episodes[-1] = replace(episodes[-1], until=reading.end)
        if reading.loss:
            part.problem = Problem(Path(recording.path), reading.loss)

    def _note(self, part: _Part, moment: Moment, pair: Pair, result: Result) -> None:
        settings = self._model.settings
        may_flicker = moment.recording.is_video and not part.is_time_lapse
        for region, answer in _answers(result).items():
            episodes, state = part.episodes.setdefault(region, []), answer.label or UNKNOWN
            last, picture = episodes[-1] if episodes else None, None
            is_surest = not last or last.state != state or answer.confidence > last.confidence
            if self._options.with_pictures and is_surest:
                box = settings.regions[region] if region else settings.roi
                box = box and (result.pose.region_now(box) if result.pose else box)
                picture = thumbnail(pair, box, answer.outline)
            details = answer.confidence, answer.reason, picture, may_flicker
            extend(episodes, Episode(region, state, moment, moment, *details))


def _answers(result: Result) -> dict[str | None, Result]:
    """By region; a model without regions has the one called None."""
    return dict(result.regions.items()) or {None: result}


def _states(result: Result) -> list[str | None]:
    return [answer.label for answer in _answers(result).values()]


def _effort(recording: Recording) -> int:
    """In pictures."""
    with suppress(OSError):
        if recording.is_video:
            return 1 + Path(recording.path).stat().st_size // _BYTES_PER_PICTURE
    return 1

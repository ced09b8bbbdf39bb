"""Put uploaded clips and pictures in the inbox, to be asked about."""

from collections.abc import Iterable, Iterator
from math import ceil
from pathlib import Path

from nirscene.offline.pairing import Problem
from nirscene.offline.recordings.catalogue import Recording, find_recordings
from nirscene.offline.recordings.moments import Moment, video_moments
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.store.importing import Imported, import_pairs
from nirscene.store.places import INBOX, TRASH
from nirscene.store.recogniser import KEPT_PX, Recogniser
from nirscene.store.saving import encode_halves
from nirscene.store.stored import fingerprint_of

FRAMES_A_CLIP = 60  # at most, since each is a file on the card
FRAME_SHORT_SIDE_PX = KEPT_PX * 9 // 16
_COUNTING_PX = 32


def add_to_inbox(recogniser: Recogniser, paths: Iterable[Path], camera_has_nir: bool) -> Imported:
    """Each picture, and frames from all along each clip, wherever its view changes."""
    if recogniser.has_regions:
        raise InputError(
            "Its examples are cut from whole frames: use `nirscene teach` on the files"
        )
    catalogue = find_recordings(paths)
    placed = [(each.files, INBOX) for each in catalogue.recordings if not each.is_video]
    outcome = import_pairs(recogniser, placed, camera_has_nir)
    outcome.refused += map(str, catalogue.problems)
    for clip in (each for each in catalogue.recordings if each.is_video):
        try:
            refuse_video_without_nir(recogniser, camera_has_nir)
            _add_clip(recogniser, clip, outcome)
        except InputError as error:
            outcome.refused.append(f"{clip.path}: {error}")
    return outcome


def refuse_video_without_nir(recogniser: Recogniser, camera_has_nir: bool) -> None:
    if camera_has_nir and recogniser.settings.bands != "rgb":
        raise InputError("a video has no NIR half. Choose colour only to teach with one")


def notes_on(moment: Moment) -> dict[str, str]:
    """What is saved beside a pair that was taken from recordings."""
    return {"time": moment.time.isoformat()} if moment.time else {}


def _add_clip(recogniser: Recogniser, clip: Recording, outcome: Imported) -> None:
    collection, added_before, known = recogniser.collection, len(outcome.added), 0
    for entry in _spread_over(clip):
        if isinstance(entry, Problem):
            outcome.refused.append(str(entry))
            continue
        moment, pair = entry
        same = collection.find(fingerprint_of(encode_halves(pair.rgb, None)))
        if same and same.place != TRASH:
            known += 1
        else:
            outcome.added.append(collection.add(pair, INBOX, notes_on(moment)))
    if known and len(outcome.added) == added_before:
        outcome.duplicates.append(f"{clip.path}: its pictures are here already")


def _spread_over(clip: Recording) -> Iterator[tuple[Moment, Pair] | Problem]:
    """The clip is read twice, first only to count, so that no frames wait in memory."""
    stride = ceil(sum(1 for _ in video_moments(clip, _COUNTING_PX)) / FRAMES_A_CLIP)
    for number, entry in enumerate(video_moments(clip, FRAME_SHORT_SIDE_PX)):
        if number % stride == 0 or isinstance(entry, Problem):
            yield entry

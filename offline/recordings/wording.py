"""Times and lengths as a person reads them."""

from pathlib import Path

from nirscene.offline.pairing import printable
from nirscene.offline.recordings.episodes import Episode
from nirscene.offline.recordings.moments import Moment


def length_in_words(seconds: float) -> str:
    """Its two largest units: '45 s', '12 min 5 s', '3 h 20 min' or '2 d 4 h'."""
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours // 24, "d"), (hours % 24, "h"), (minutes, "min"), (whole_seconds, "s")]
    first = next((index for index, (number, _) in enumerate(parts) if number), 3)
    return " ".join(f"{n} {unit}" for n, unit in parts[first : first + 2] if n) or "0 s"


def position_in_words(position_s: float) -> str:
    """As a player shows it: '1:05', or '1:02:05'."""
    minutes, seconds = divmod(int(position_s), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def place_in_words(moment: Moment) -> str:
    """The file's name, and in a video the position."""
    name = printable(Path(moment.recording.path).name)
    return (
        name if moment.position_s is None else f"{name} at {position_in_words(moment.position_s)}"
    )


def span_in_words(episode: Episode) -> str:
    """From when to when; or from where to where, if the recording has no time."""
    if episode.start and episode.end:
        start, end = episode.start.astimezone(), episode.end.astimezone()
        end_day = "" if end.date() == start.date() else f"{end:%Y-%m-%d} "
        return f"{start:%Y-%m-%d %H:%M:%S} to {end_day}{end:%H:%M:%S}"
    if episode.until.position_s is None:
        return f"{place_in_words(episode.first)} to {place_in_words(episode.until)}"
    return f"{place_in_words(episode.first)} to {position_in_words(episode.until.position_s)}"

"""`nirscene teach`: the page, on recordings, with no camera."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nirscene.cli.options import RecordingsArgument
from nirscene.cli.output import progress_display, say, say_error
from nirscene.cli.run import DEFAULT_DATA, AllowHost, Data, Host, Port, announce
from nirscene.cli.signals import stopped_by_signals
from nirscene.service.memory import share_one_heap
from nirscene.store.file_names import RIG_SETTINGS

if TYPE_CHECKING:
    from nirscene.service.service import Service

DEFAULT_PORT = 8080


def teach(
    paths: RecordingsArgument,
    data: Data = None,
    port: Port = DEFAULT_PORT,
    host: Host = None,
    allow_host: AllowHost = None,
) -> None:
    """Teach a recogniser on a web page, by answering questions about recordings.

    The files are only read. What is taught is kept in --data, where `nirscene run` finds it.

    \b
    Examples:
      nirscene teach /media/recordings/gate
      nirscene teach june/ july.mp4 --data nirscene-data --port 8080
    """
    share_one_heap()
    from nirscene.live.cameras import MAIN, Cameras
    from nirscene.live.still import StillSource
    from nirscene.offline.dataset import passed_over_notes, refuse
    from nirscene.offline.recordings.catalogue import find_recordings
    from nirscene.service.service import Service
    from nirscene.web.server import serving

    with progress_display() as progress:
        catalogue = find_recordings(paths, progress)
    data, recordings = data or DEFAULT_DATA, catalogue.recordings
    own = f"{data.absolute()}/"  # as with `teach .`, its examples are no recordings
    recordings = [
        each for each in recordings if not str(Path(each.path).absolute()).startswith(own)
    ]
    if not recordings:
        refuse(catalogue.problems or [f"there are no recordings outside {data}"])
    for note in passed_over_notes(catalogue.passed_over):
        say(note)
    for problem in catalogue.problems:
        say_error(str(problem))

    cameras = Cameras(say)
    cameras.add(MAIN, StillSource(recordings))
    with suppress(KeyboardInterrupt), stopped_by_signals(), ExitStack() as stack:
        stack.enter_context(cameras.events.failures.watching_threads())
        service = Service(cameras, data, data / RIG_SETTINGS, say, recordings=recordings)
        stack.enter_context(service)
        if not service.recognisers:
            _create_named_after(paths[0], service)
        page = serving(service, None, port or 0, host or "127.0.0.1", allow_host or ())
        announce(stack.enter_context(page), data)
        with cameras.running():
            cameras.wait()


def _create_named_after(path: Path, service: "Service") -> None:
    """So that the page can open on pictures, and not on a form."""
    from nirscene.pipeline.errors import InputError

    try:
        service.create(path.resolve().stem, (), {})
    except InputError:  # a name that no recogniser can have
        service.create("recordings", (), {})

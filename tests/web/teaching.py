"""`nirscene teach` in this process, on loopback."""

import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from nirscene.live.cameras import MAIN, Cameras
from nirscene.live.still import StillSource
from nirscene.offline.recordings.catalogue import find_recordings
from nirscene.service.service import Service
from nirscene.web.server import serving
from tests.web.running import PATIENCE_S, Running, eventually

QUESTIONS = "/recognisers/space/questions"


def unsorted_pictures(shared_data, folder, step=3):
    """Copies pictures of a parking space into one folder. Returns each one's class, by name."""
    folder.mkdir(parents=True)
    pictures = sorted((shared_data / "footage/parking/test").glob("*/*.jpg"))[::step]
    for picture in pictures:
        shutil.copy(picture, folder)
    return {picture.name: picture.parent.name for picture in pictures}


@contextmanager
def teaching(paths, data, **settings):
    recordings, cameras = find_recordings(paths).recordings, Cameras((said := []).append)
    cameras.add(MAIN, StillSource(recordings))
    with (
        Service(cameras, data, data / "rig.yaml", said.append, recordings=recordings) as service,
        serving(service, None, 0) as page,
        httpx.Client(base_url=f"{page.url}api", timeout=PATIENCE_S, trust_env=False) as http,
        cameras.running(),
    ):
        if not service.recognisers:
            service.create("space", (), settings)
        yield Running(page=page, http=http, data=data, service=service)
    assert not [message for message in said if "Traceback" in message]


def sheet_of(site, url=QUESTIONS):
    """The questions, once everything has been read."""
    eventually(lambda: not site.ok("GET", url)["reading"])
    return SimpleNamespace(**site.ok("GET", url))

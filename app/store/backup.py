"""Everything an installation has learnt and been told, as one zip."""

import sqlite3
import time
from collections.abc import Generator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import yaml
from pydantic import BaseModel

from nirscene.config import read_text
from nirscene.pipeline.errors import InputError, SettingsError
from nirscene.store import journal_file
from nirscene.store.archive import Member, members_of
from nirscene.store.disk import subfolders
from nirscene.store.errors import ConflictError
from nirscene.store.file_names import CAMERAS, RIG_SETTINGS, TOKEN_FILE
from nirscene.store.folder import DELETED, RECOGNISERS, locked
from nirscene.store.installation import INSTALLATION
from nirscene.store.journal_migration import HISTORY
from nirscene.store.mqtt_settings import MQTT_SETTINGS
from nirscene.store.passwords import read_valid, without_secrets
from nirscene.store.steps import UNFINISHED, finish_interrupted_steps
from nirscene.store.trash import DELETIONS

FORMAT = 2  # 1 had one camera, and so a release that reads only 1 would mix the cameras up
MANIFEST = "nirscene-backup.json"
_MOVE_S = 2  # far longer than the service takes to move whole recognisers
_DATABASE = f"{journal_file.FOLDER}/{journal_file.DATABASE}"


class Manifest(BaseModel):
    """What a backup says of itself."""

    format: int
    release: str = ""
    secrets: bool = False
    left_out: list[str] = []  # settings files that were too faulty to be cleared of passwords


def finish_interrupted_changes(data: Path) -> bool:
    """Complete the restore or moves that a crash cut short. Returns whether there were any.

    They are left as they are on a read-only card, or if a running service is making them now.
    """
    folders = [f for f in (data, *subfolders(data / RECOGNISERS)) if (f / UNFINISHED).exists()]
    if folders:
        with suppress(ConflictError, OSError), locked(data):
            for folder in folders:
                finish_interrupted_steps(folder)
    return bool(folders)


def backup_members(data: Path, rig_settings: Path, *, with_secrets: bool) -> Generator[Member]:
    """The files of a backup. The service may be running meanwhile."""
    if (data / UNFINISHED).exists():
        time.sleep(_MOVE_S)
    if (data / UNFINISHED).exists():
        raise ConflictError(
            f"A restore or move in {data} is half made and cannot be completed now, so a backup "
            "would lack recognisers. Check that the folder can be written, and restart nirscene"
        )
    left_out = []
    others = {name: data / name for name in (*camera_files(data).values(), MQTT_SETTINGS)}
    for name, path in ({RIG_SETTINGS: rig_settings} | others).items():
        if path.exists() and with_secrets:
            yield Member.of(name, path.read_bytes())
        elif (values := read_valid(name, path)) is not None:
            yield Member.of(name, yaml.safe_dump(without_secrets(values), sort_keys=False).encode())
        elif path.exists():
            left_out.append(name)
    manifest = Manifest(
        format=FORMAT, release=version("nirscene"), secrets=with_secrets, left_out=left_out
    )
    yield Member.of(MANIFEST, manifest.model_dump_json().encode())
    for name in (INSTALLATION, HISTORY, DELETIONS, *([TOKEN_FILE] if with_secrets else [])):
        if (data / name).exists():
            yield Member.of(name, (data / name).read_bytes())
    if (database := data / _DATABASE).exists():
        try:
            content = journal_file.snapshot(database)
        except sqlite3.Error:  # a damaged journal must not cost the examples their backup
            content = database.read_bytes()
        yield Member.of(_DATABASE, content)
    for member in members_of(data, (RECOGNISERS, DELETED, journal_file.FOLDER), data):
        if not member.name.startswith(_DATABASE):
            yield member


def backup_within(unpacked: Path) -> Path:
    """Safari unpacks a download, and zipping that again puts a folder around the backup."""
    return next(unpacked.glob(f"*/{MANIFEST}"), unpacked / MANIFEST).parent


def read_manifest(unpacked: Path) -> Manifest:
    try:
        return Manifest.model_validate_json(read_text(unpacked / MANIFEST))
    except (SettingsError, ValueError):
        raise InputError("That zip is not a nirscene backup") from None


def camera_files(folder: Path) -> dict[str, str]:
    """The settings file of each camera but the main one, by its key, as a path below `folder`."""
    return {path.stem: f"{CAMERAS}/{path.name}" for path in folder.glob(f"{CAMERAS}/[!.]*.yaml")}

"""Everything an installation has learnt and been told, as one zip, and putting that back."""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from nirscene.config import read_text, read_yaml
from nirscene.device.address import STARS, kind_of, without_password
from nirscene.device.settings import RigSettings
from nirscene.offline.pairing import printable
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError, SettingsError
from nirscene.store import journal_file
from nirscene.store.archive import Member, members_of
from nirscene.store.disk import subfolders
from nirscene.store.errors import ConflictError
from nirscene.store.file_names import CAMERAS, RIG_SETTINGS, TOKEN_FILE
from nirscene.store.folder import DELETED, DELETIONS, RECOGNISERS, locked
from nirscene.store.installation import INSTALLATION
from nirscene.store.journal_merge import merge_journal
from nirscene.store.journal_migration import HISTORY
from nirscene.store.mqtt_settings import MQTT_SETTINGS, Broker
from nirscene.store.names import topic_level
from nirscene.store.shelf import MODELS
from nirscene.store.steps import UNFINISHED, Step, finish_interrupted_steps, take_steps

FORMAT = 2  # 1 had one camera, and so a release that reads only 1 would mix the cameras up
REPLACED = "replaced"  # holds what each restore displaced; never erased
MANIFEST = "nirscene-backup.json"
_MAX_RECORD_BYTES = 8 << 20  # a record is read whole; the lesson of 50,000 examples is smaller
_MOVE_S = 2  # far longer than the service takes to move whole recognisers
_DATABASE = f"{journal_file.FOLDER}/{journal_file.DATABASE}"
# The names in each group make sense only together, so a restore replaces a group as a whole.
_GROUPS = ((DELETED, DELETIONS), (INSTALLATION,), (TOKEN_FILE,))

Values = dict[str, Any]


class _Manifest(BaseModel):
    format: int
    release: str = ""
    secrets: bool = False
    left_out: list[str] = []  # settings files that were too faulty to be cleared of passwords


@dataclass(frozen=True)
class Restored:
    """What a restore did."""

    recognisers: list[str]
    camera_settings: bool  # whether any camera's were replaced
    cameras: list[str]  # the keys of those cameras; the main camera's is empty
    kept_in: str | None  # the folder that now holds whatever was replaced
    notes: list[str]  # what the owner has still to do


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


def backup_members(data: Path, rig_settings: Path, *, with_secrets: bool) -> Iterator[Member]:
    """The files of a backup. The service may be running meanwhile."""
    if (data / UNFINISHED).exists():
        time.sleep(_MOVE_S)
    if (data / UNFINISHED).exists():
        raise ConflictError(
            f"A restore or move in {data} is half made and cannot be completed now, so a backup "
            "would lack recognisers. Check that the folder can be written, and restart nirscene"
        )
    left_out = []
    others = {name: data / name for name in (*_camera_files(data).values(), MQTT_SETTINGS)}
    for name, path in ({RIG_SETTINGS: rig_settings} | others).items():
        if path.exists() and with_secrets:
            yield Member.of(name, path.read_bytes())
        elif (values := _without_secrets(name, path)) is not None:
            yield Member.of(name, yaml.safe_dump(values, sort_keys=False).encode())
        elif path.exists():
            left_out.append(name)
    manifest = _Manifest(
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
    for member in members_of(data, (RECOGNISERS, DELETED, journal_file.FOLDER)):
        if not member.name.startswith(_DATABASE):
            yield member


def check_backup(unpacked: Path) -> None:
    """Raise `InputError` unless the folder holds a backup that this release can restore."""
    if _read_manifest(unpacked).format > FORMAT:
        raise InputError("That backup is from a later release; upgrade nirscene first")
    records = [*unpacked.glob("*"), *unpacked.glob(f"{RECOGNISERS}/*/{DELETIONS}")]
    for path in (*records, *unpacked.glob(f"{RECOGNISERS}/*/{MODELS}/*.json")):
        if path.is_file() and path.stat().st_size > _MAX_RECORD_BYTES:
            name = path.relative_to(unpacked)
            raise InputError(f"That backup is damaged: {name} is far too large")


def restore(unpacked: Path, data: Path, rig_settings: Path, *, from_page: bool = False) -> Restored:
    """Move an unpacked backup into `data`, which nothing else may be using.

    Recognisers that the backup lacks stay. Whatever it replaces is kept under `replaced/`.
    """
    check_backup(unpacked)
    finish_interrupted_steps(data)  # before looking at what is there
    kept = data / REPLACED / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    recognisers = subfolders(unpacked / RECOGNISERS)
    levels = {topic_level(printable(folder.name)) for folder in recognisers}
    old = [f for f in subfolders(data / RECOGNISERS) if topic_level(printable(f.name)) in levels]
    new = list(recognisers)
    notes = [
        f"The backup has no {name}, because that file was not valid. Enter those settings again."
        for name in _read_manifest(unpacked).left_out
    ]
    groups: list[tuple[str, ...]] = list(_GROUPS)
    if _is_news(MQTT_SETTINGS, unpacked, data / MQTT_SETTINGS, notes):
        groups.append((MQTT_SETTINGS,))
    for group in groups:
        if arriving := [unpacked / name for name in group if (unpacked / name).exists()]:
            old += [data / name for name in group if os.path.lexists(data / name)]
            new += arriving
    for name in (MQTT_SETTINGS, TOKEN_FILE):
        if unpacked / name in new:
            (unpacked / name).chmod(0o600)
    if unpacked / TOKEN_FILE in new and from_page:
        notes.append("The restored token applies from the next start.")
    cameras = []
    for key, name in ({"": RIG_SETTINGS} | _camera_files(unpacked)).items():
        present = data / name if key else rig_settings
        usable = _rig_is_usable(unpacked / name, from_page, notes)
        if usable and _is_news(name, unpacked, present, notes):
            _replace_rig(unpacked / name, present, kept / name)
            cameras.append(key)
    if hasattr(os, "sync"):
        os.sync()  # the new files must be on the card before they take the place of the old
    take_steps(
        data,
        [Step("move", path, kept / path.relative_to(data)) for path in old]
        + [Step("move", path, data / path.relative_to(unpacked)) for path in new],
    )
    notes += merge_journal(unpacked, data, {})
    names = [printable(folder.name) for folder in recognisers]
    return Restored(names, bool(cameras), cameras, str(kept) if kept.exists() else None, notes)


def _read_manifest(unpacked: Path) -> _Manifest:
    try:
        return _Manifest.model_validate_json(read_text(unpacked / MANIFEST))
    except (SettingsError, ValueError):
        raise InputError("That zip is not a nirscene backup") from None


def _camera_files(folder: Path) -> dict[str, str]:
    """The settings file of each camera but the main one, by its key, as a path below `folder`."""
    return {path.stem: f"{CAMERAS}/{path.name}" for path in folder.glob(f"{CAMERAS}/[!.]*.yaml")}


def _replace_rig(source: Path, target: Path, kept: Path) -> None:
    """This copies, since the settings may be outside the data folder, as in /etc on a Pi."""
    if target.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, target.read_bytes(), mode=0o600)
    target.parent.mkdir(exist_ok=True)
    write_atomically(target, source.read_bytes(), mode=0o600)


def _rig_is_usable(path: Path, from_page: bool, notes: list[str]) -> bool:
    if not path.exists():
        return False
    try:
        values = read_yaml(path)
        RigSettings.parse(values, RIG_SETTINGS)
    except SettingsError:
        notes.append("The backup's camera settings are not valid, so the present ones stay.")
        return False
    if from_page and kind_of(_camera_source(values) or "pi") == "file":
        notes.append("The backup's camera is a video file, which only the command line can choose.")
        return False
    return True


def _is_news(name: str, unpacked: Path, present: Path, notes: list[str]) -> bool:
    """Whether the backup's settings file `name` should replace the `present` one.

    It should not if they differ only in the password that the backup left out.
    """
    try:
        values = read_yaml(unpacked / name)
    except SettingsError:
        return (unpacked / name).exists()
    # An earlier release may have starred less of the address.
    starred = _without_secrets(name, unpacked / name) if STARS in _camera_source(values) else None
    if (starred or values) == _without_secrets(name, present):
        return False
    if not _read_manifest(unpacked).secrets:
        if name == MQTT_SETTINGS and values.get("username"):
            notes.append("The backup holds no passwords: enter the MQTT broker's again.")
        if STARS in _camera_source(values):
            called = values.get("name")
            address = f"the address of {called!r}" if called else "the camera's address"
            notes.append(f"The backup holds no passwords: enter {address} again.")
    return True


def _without_secrets(name: str, path: Path) -> Values | None:
    """None if the file is missing or not valid: a password under a misspelt key would be missed."""
    redact = _redact_mqtt if name == MQTT_SETTINGS else _redact_rig
    with suppress(SettingsError):
        return redact(read_yaml(path))
    return None


def _redact_mqtt(values: Values) -> Values:
    shown = {key: value for key, value in values.items() if key != "password"}
    Broker.parse(shown, MQTT_SETTINGS)
    return shown


def _redact_rig(values: Values) -> Values:
    RigSettings.parse(values, RIG_SETTINGS)
    if source := _camera_source(values):
        return values | {"camera": values["camera"] | {"source": without_password(source)}}
    return values


def _camera_source(values: Values) -> str:
    camera = values.get("camera")
    return str(camera.get("source") or "") if isinstance(camera, dict) else ""

"""Put an unpacked backup into a data folder. Whatever the backup lacks is left alone."""

import filecmp
import os
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import yaml

from nirscene.device.address import kind_of
from nirscene.offline.pairing import printable
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError
from nirscene.store.backup import FORMAT, camera_files, read_manifest
from nirscene.store.disk import subfolders
from nirscene.store.file_names import RIG_SETTINGS, TOKEN_FILE
from nirscene.store.folder import DELETED, MAX_RECOGNISERS, RECOGNISERS, recogniser_ids
from nirscene.store.identity import id_from_name, write_id
from nirscene.store.installation import INSTALLATION
from nirscene.store.journal_merge import merge_journal
from nirscene.store.mqtt_settings import MQTT_SETTINGS
from nirscene.store.names import topic_level
from nirscene.store.passwords import read_valid, source_in, with_present_password
from nirscene.store.steps import Step, finish_interrupted_steps, take_steps
from nirscene.store.trash import DELETIONS, TrashRecord

REPLACED = "replaced"  # holds what each restore displaced; never erased


@dataclass(frozen=True)
class Restored:
    """What a restore did."""

    recognisers: list[str]
    camera_settings: bool  # whether any camera's were replaced
    cameras: list[str]  # the keys of those cameras; the main camera's is empty
    mqtt_settings: bool  # whether they, or the installation's identity, were replaced
    kept_in: str | None  # the folder that now holds whatever was replaced
    notes: list[str]  # what the owner has still to do


def check_backup(unpacked: Path, data: Path) -> list[Path]:
    """The folders of the recognisers that it would replace. Raises if it cannot be restored."""
    if read_manifest(unpacked).format > FORMAT:
        raise InputError("That backup is from a later release; upgrade nirscene first")
    arriving, present = subfolders(unpacked / RECOGNISERS), subfolders(data / RECOGNISERS)
    replaced = [folder for folder in present if _level(folder) in map(_level, arriving)]
    total = len(present) - len(replaced) + len(arriving)
    # Release 0.2 let a folder grow past the limit. Such a folder, and its backup, stay whole.
    if (excess := total - max(MAX_RECOGNISERS, len(present), len(arriving))) > 0:
        raise InputError(
            f"With that backup there would be {total} recognisers, and the limit is "
            f"{MAX_RECOGNISERS}. First delete {excess} of those that it does not hold"
        )
    return replaced


def restore(unpacked: Path, data: Path, rig_settings: Path, *, from_page: bool = False) -> Restored:
    """Move the backup into `data`. What it replaces must not be in use, and goes to `replaced/`."""
    finish_interrupted_steps(data)  # before looking at what is there
    old = check_backup(unpacked, data)
    kept = data / REPLACED / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    notes = [
        f"The backup has no {name}, because that file was not valid. Enter those settings again."
        for name in read_manifest(unpacked).left_out
    ]
    recognisers = subfolders(unpacked / RECOGNISERS)
    ids = _give_ids(unpacked, data)
    new = recognisers + _enter_in_trash(unpacked, data, set(ids.values()))
    files = [name for name in (INSTALLATION, TOKEN_FILE) if _differs(unpacked / name, data / name)]
    if _prepare_settings(MQTT_SETTINGS, unpacked, data / MQTT_SETTINGS, from_page, notes):
        files.append(MQTT_SETTINGS)
    for name in files:
        (unpacked / name).chmod(0o600)
        old += [data / name] if os.path.lexists(data / name) else []
        new.append(unpacked / name)
    if TOKEN_FILE in files and from_page:
        notes.append("The restored token applies from the next start.")
    cameras = []
    for key, name in ({"": RIG_SETTINGS} | camera_files(unpacked)).items():
        present = data / name if key else rig_settings
        if _prepare_settings(name, unpacked, present, from_page, notes):
            _copy_over(unpacked / name, present, kept / name)
            cameras.append(key)
    if hasattr(os, "sync"):
        os.sync()  # the new files must be on the card before they take the place of the old
    take_steps(
        data,
        [Step("move", path, kept / path.relative_to(data)) for path in old]
        + [Step("move", path, data / path.relative_to(unpacked)) for path in new],
    )
    notes += merge_journal(unpacked, data, ids)
    return Restored(
        recognisers=[printable(folder.name) for folder in recognisers],
        camera_settings=bool(cameras),
        cameras=cameras,
        mqtt_settings=MQTT_SETTINGS in files or INSTALLATION in files,
        kept_in=str(kept) if kept.exists() else None,
        notes=notes,
    )


def _level(folder: Path) -> str:
    """Two recognisers are namesakes if this is the same."""
    return topic_level(printable(folder.name))


def _give_ids(unpacked: Path, data: Path) -> dict[str, str]:
    """From the id of each of the backup's recognisers to the one that it will have here.

    It takes over the id of a namesake. It gets a new one if its own belongs to a recogniser that
    stays, having been renamed or deleted since.
    """
    here, there = recogniser_ids(data), recogniser_ids(unpacked)
    namesakes = {_level(folder): here[folder] for folder in subfolders(data / RECOGNISERS)[::-1]}
    ids = {}
    for folder in subfolders(unpacked / RECOGNISERS):
        own = there[folder]
        free = id_from_name(own, {*here.values(), *there.values()}) if own in here.values() else own
        ids[own] = namesakes.get(_level(folder), free)
        write_id(folder, ids[own])
    return ids


def _enter_in_trash(unpacked: Path, data: Path, arriving_ids: set[str]) -> list[Path]:
    """Add the backup's deleted recognisers to the trash's record, but for any that are here."""
    taken, record = (
        {*recogniser_ids(data).values(), *arriving_ids},
        TrashRecord(unpacked / DELETIONS),
    )
    folders = [folder for folder in subfolders(unpacked / DELETED) if folder.name not in taken]
    oldest_first = record.newest_first([folder.name for folder in folders])[::-1]
    TrashRecord(data / DELETIONS).enter({key: record[key] for key in oldest_first})
    return folders


def _differs(arriving: Path, present: Path) -> bool:
    return arriving.is_file() and not (present.exists() and filecmp.cmp(arriving, present, False))


def _prepare_settings(
    name: str, unpacked: Path, present: Path, from_page: bool, notes: list[str]
) -> bool:
    """Give the backup's file `name` the present password. Returns whether it changes anything."""
    if not (path := unpacked / name).exists():
        return False
    if (values := read_valid(name, path)) is None:
        notes.append(f"The backup's {name} is not valid, so the present settings stay.")
        return False
    if from_page and kind_of(source_in(values) or "pi") == "file":
        notes.append("The backup's camera is a video file, which only the command line can choose.")
        return False
    present_values = read_valid(name, present)
    wanted, note = with_present_password(values, present_values or {})
    notes += [note] if note else []
    if wanted != values:
        path.write_bytes(yaml.safe_dump(wanted, sort_keys=False).encode())
    return wanted != present_values


def _copy_over(source: Path, target: Path, kept: Path) -> None:
    """A camera's settings are copied, since they may be outside the data folder, as in /etc."""
    if target.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, target.read_bytes(), mode=0o600)
    target.parent.mkdir(exist_ok=True)
    write_atomically(target, source.read_bytes(), mode=0o600)

"""`nirscene backup` and `nirscene restore`: carry an installation to a new card."""

import os
import zipfile
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from nirscene.cli.output import say
from nirscene.cli.rig_options import RigConfig
from nirscene.cli.run import DEFAULT_DATA
from nirscene.pipeline.errors import InputError
from nirscene.store.file_names import RIG_SETTINGS

Data = Annotated[
    Path,
    typer.Option(
        metavar="DIR",
        envvar="STATE_DIRECTORY",
        file_okay=False,
        help="The data folder; /var/lib/nirscene for the service on a Pi.",
    ),
]


def backup(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="The zip.")
    ],
    data: Data = DEFAULT_DATA,
    config: RigConfig = None,
    secrets: Annotated[
        bool, typer.Option("--secrets", help="Also carry the page's token and all passwords.")
    ] = False,
) -> None:
    """Save the recognisers, examples, journal and settings in one file. The service may run.

    \b
    Example:
      nirscene backup --data /var/lib/nirscene -o /media/usb/nirscene.zip
    """
    from nirscene.pipeline.atomic import replacing
    from nirscene.store.archive import zip_stream
    from nirscene.store.backup import backup_members, finish_interrupted_changes
    from nirscene.store.disk import subfolders
    from nirscene.store.folder import RECOGNISERS

    rig_settings = config or data / RIG_SETTINGS
    if finish_interrupted_changes(data):
        _give_to_owner(data, rig_settings)
    if not (data / RECOGNISERS).is_dir():
        raise InputError(f"{data} is not a nirscene data folder; name one with --data")
    present = {folder.name for folder in subfolders(data / RECOGNISERS)}
    gone = ", ".join(sorted(_recognisers_in(output) - present)) if output.exists() else ""
    if gone and not present:
        raise InputError(
            f"{data} has no recognisers, and {output} holds {gone}. "
            "Restore that backup, or choose another name for this one"
        )
    with replacing(output, mode=0o600) as file:  # pictures of someone's home
        file.writelines(zip_stream(backup_members(data, rig_settings, with_secrets=secrets)))
        if gone:
            kept = output.with_stem(f"{output.stem}-before-{datetime.now():%Y%m%d-%H%M%S-%f}")
            output.rename(kept)
            say(f"Only the earlier backup holds {gone}, so it is kept as {kept}")
    left_out = "" if secrets else ", without the token and passwords (--secrets adds them)"
    say(f"Saved {output} ({output.stat().st_size / 1e6:.1f} MB){left_out}")


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Made by `nirscene backup`.")],
    data: Data = DEFAULT_DATA,
    config: RigConfig = None,
) -> None:
    """Put a backup into a data folder, keeping whatever it replaces. Stop the service first.

    \b
    Example:
      nirscene restore /media/usb/nirscene.zip --data /var/lib/nirscene
    """
    from nirscene.store import restoring
    from nirscene.store.backup import backup_within
    from nirscene.store.disk import scratch_folder
    from nirscene.store.folder import locked
    from nirscene.store.unpacking import unpack

    rig_settings = config or data / RIG_SETTINGS
    with locked(data), scratch_folder(data) as unpacked:
        unpack(file, unpacked)
        restored = restoring.restore(backup_within(unpacked), data, rig_settings)
        _give_to_owner(data, rig_settings)
    say(f"Restored into {data}: {', '.join(restored.recognisers) or 'no recognisers'}")
    if restored.kept_in:
        say(f"What was replaced is kept in {restored.kept_in}")
    for note in restored.notes:
        say(note)


def _recognisers_in(earlier_backup: Path) -> set[str]:
    from nirscene.store.backup import MANIFEST
    from nirscene.store.folder import RECOGNISERS

    try:
        with zipfile.ZipFile(earlier_backup) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        names = []
    if MANIFEST not in names:
        raise InputError(
            f"{earlier_backup} exists and is not an earlier backup; choose another name"
        )
    return {name.split("/")[1] for name in names if name.startswith(f"{RECOGNISERS}/")} - {""}


def _give_to_owner(data: Path, rig_settings: Path) -> None:
    """After `sudo nirscene restore`, the service's own user must be able to use the files."""
    if os.name == "posix" and os.geteuid() == 0 and (owner := data.stat()).st_uid != 0:
        for path in (*data.rglob("*"), *filter(Path.exists, [rig_settings])):
            if path.lstat().st_uid == 0:
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)

"""The rig's settings on disk."""

from pathlib import Path

import yaml

from nirscene.config import read_yaml
from nirscene.device.settings import REVEAL, RigSettings
from nirscene.pipeline.atomic import write_atomically

# What the simulated rig is when no file says otherwise.
SIMULATED = {"filter": "nir-pass", "switcher": {"kind": "h-bridge", "pins": [17, 27]}}


def load_settings(path: Path | None, *, simulated: bool = False) -> RigSettings:
    """With no file, a Pi camera without a switcher.

    A file that says nothing of the switcher's kind or the camera's source or rotation describes
    filters that are changed by hand, which is what such a file meant in release 0.1.
    """
    values = read_yaml(path) if path else {}
    settings = RigSettings.parse(SIMULATED | values if simulated else values, str(path))
    named = settings.switcher.model_fields_set | settings.camera.model_fields_set
    if path and not named & {"kind", "source", "rotation"}:
        return settings.changed(switcher={"kind": "manual"})
    return settings


def as_yaml(settings: RigSettings, *, with_password: bool = False) -> str:
    """Only the keys that were set, so that the others follow later releases' defaults."""
    explicit = settings.changed(switcher={"kind": settings.switcher.kind})  # see `load_settings`
    context = REVEAL if with_password else None
    values = explicit.model_dump(mode="json", exclude_unset=True, context=context)
    return yaml.safe_dump(values, sort_keys=False)


def save_settings(settings: RigSettings, path: Path) -> None:
    """The old file, comments and all, becomes `<name>.bak`.

    A camera's address may hold a password, so a file with one is for its owner alone.
    """
    contents = {path.with_name(f"{path.name}.bak"): path.read_bytes()} if path.exists() else {}
    contents[path] = as_yaml(settings, with_password=True).encode()
    path.parent.mkdir(exist_ok=True)
    for target, content in contents.items():
        write_atomically(target, content, mode=0o600 if b"://" in content else 0o666)

"""The rig's settings on disk."""

from pathlib import Path

import yaml

from nirscene.config import read_yaml
from nirscene.device.settings import RigSettings
from nirscene.pipeline.atomic import write_atomically

# What the simulated rig is when no file says otherwise; its filter travels for 200 ms.
SIMULATED = {
    "filter": "nir-pass",
    "switcher": {"kind": "h-bridge", "pins": [17, 27], "settle_s": 0.22},
}


def load_settings(path: Path | None, *, simulated: bool = False) -> RigSettings:
    values = read_yaml(path) if path else {}
    return RigSettings.parse(SIMULATED | values if simulated else values, str(path))


def as_yaml(settings: RigSettings) -> str:
    """Only the keys that were set, so that the others follow later releases' defaults."""
    return yaml.safe_dump(settings.model_dump(mode="json", exclude_unset=True), sort_keys=False)


def save_settings(settings: RigSettings, path: Path) -> None:
    """The old file, comments and all, becomes `<name>.bak`."""
    if path.exists():
        write_atomically(path.with_name(f"{path.name}.bak"), path.read_bytes())
    write_atomically(path, as_yaml(settings).encode())

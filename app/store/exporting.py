"""A recogniser's examples and settings, as the files that `nirscene train` reads."""

from collections.abc import Generator
from pathlib import Path

import yaml

from nirscene.offline.region_tables import CUT_OUTS, FRAMES, REGIONS, SIDES
from nirscene.spreadsheet import csv_row
from nirscene.store.archive import Member, members_of
from nirscene.store.identity import ID_FILE
from nirscene.store.places import DATASET
from nirscene.store.recogniser import SETTINGS, Recogniser


def dataset_members(recogniser: Recogniser, data: Path) -> Generator[Member]:
    """`settings.yaml` and `dataset/`, which for regions has the layout of `region_tables`."""
    values = {key: value for key, value in recogniser.values.items() if key != "regions"}
    yield Member.of(SETTINGS, yaml.safe_dump(values).encode())
    homes = {DATASET: DATASET}
    if recogniser.has_regions:
        homes = {DATASET: f"{DATASET}/{CUT_OUTS}", FRAMES: f"{DATASET}/{FRAMES}"}
        regions = recogniser.settings.regions.items()
        rows = [("region", *SIDES), *((n, *box.model_dump().values()) for n, box in regions)]
        yield Member.of(f"{DATASET}/{REGIONS}", "".join(map(csv_row, rows)).encode())
    for member in members_of(recogniser.folder, list(homes), data):
        top, _, rest = member.name.partition("/")
        if not member.name.endswith(("/", ID_FILE)):  # a class without examples would stop `train`
            yield member._replace(name=f"{homes[top]}/{rest}")

"""Which of some file names belong together, so that the page can upload one example at a time."""

from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, UploadFile
from pydantic import Field

from nirscene.offline.pairing import PairFiles, find_pairs
from nirscene.web.site import Body
from nirscene.web.uploads import as_files

MAX_NAMES = 5000

router = APIRouter(tags=["pairs"])


class FileNames(Body):
    names: Annotated[list[str], Field(max_length=MAX_NAMES)]


@router.post("/pairings")
def group_names(files: FileNames) -> list[list[int]]:
    """Positions in `names`, grouped by the example that they make.

    Names that make none come last, as one group: uploading it brings the reason for each.
    """
    # Empty stand-ins go the way of a real upload, so both follow the same rules of naming.
    with as_files([UploadFile(BytesIO(), filename=name) for name in files.names]) as paths:
        unplaced = {path: position for position, path in enumerate(paths)}
        groups = [
            [unplaced.pop(half) for half in (found.visible, found.nir) if half in unplaced]
            for found in find_pairs(paths)
            if isinstance(found, PairFiles)
        ]
    return [group for group in (*groups, list(unplaced.values())) if group]

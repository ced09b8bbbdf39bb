"""Test pictures that show no state: covered views, people in the way, and doors left half open.

Training sees none of these photographs, and shares no code with this file.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from benchmarks import edits
from benchmarks.common import DATA, SCENES8
from benchmarks.tasks import FRAME_SIZE, INSETS

HIDDEN_TASKS = ("parking", "weather", "cat-flap", "trail", "bottles", "lego", "lot", *INSETS)
COVERS = ("photograph", "plain", "blur")
_AROUND_INSET_PX = 14
_LEAST_PERSON_PX = 1500  # smaller figures in the videos are too coarse to enlarge


def covered(picture, task, cover, rng):
    """The picture, or its inset and a margin, replaced by that kind of cover."""
    where = np.s_[:, :]
    if task in INSETS:
        left, top, width, height = np.add(
            INSETS[task], np.multiply((-1, -1, 2, 2), _AROUND_INSET_PX)
        )
        where = np.s_[top : top + height, left : left + width]
    result = picture.copy()
    height, width = result[where].shape[:2]
    if cover == "photograph":
        result[where] = _photograph((width, height), rng)
    elif cover == "plain":
        slope = np.linspace(-1, 1, width)[:, None] * rng.uniform(-15, 15)
        surface = rng.uniform(30, 225, 3) + slope + rng.normal(0, 3, (height, width, 3))
        result[where] = surface.clip(0, 255)
    else:
        result[where] = cv2.GaussianBlur(result[where], (0, 0), max(width, height) / 6)
    return result


def with_person(picture, task, rng, *, in_the_way):
    """A real person, twice as tall as the inset: before it, or as far to the side as can be."""
    left, top, width, height = INSETS[task]
    figure, mask = _people()[rng.integers(len(_people()))]
    centre_x = left + width / 2
    if not in_the_way:
        centre_x = 0.15 * FRAME_SIZE[0] if centre_x > FRAME_SIZE[0] / 2 else 0.85 * FRAME_SIZE[0]
    scale = 2 * max(width, height) / len(mask)
    shift = (centre_x, top + height / 2) - scale * np.array(mask.shape[::-1]) / 2
    matrix = np.hstack([scale * np.eye(2), shift[:, None]])
    figure, mask = (cv2.warpAffine(part, matrix, FRAME_SIZE) for part in (figure, mask))
    return np.where(mask[..., None] > 127, figure, picture)


@dataclass(frozen=True)
class Door:
    """A made-up roller door or sliding gate, set in a real view."""

    view: np.ndarray  # with the door open
    leaf: np.ndarray  # the door's own surface
    left: int
    top: int
    rolls_up: bool  # or else slides to the left

    @classmethod
    def in_view(cls, view, rng):
        """A door over 6 to 30% of the view, with a dim room or the view itself behind it."""
        view, rolls_up = cv2.resize(view, FRAME_SIZE), bool(rng.integers(2))
        width, height = (np.multiply(FRAME_SIZE, rng.uniform(0.25, 0.55))).astype(int)
        left, top = (int(rng.integers(room)) for room in np.subtract(FRAME_SIZE, (width, height)))
        if rolls_up:
            room = _photograph((width, height), rng) * rng.uniform(0.15, 0.7)
            view[top : top + height, left : left + width] = room
        y, x = np.mgrid[:height, :width]
        grooves = (y if rolls_up else x) % rng.integers(10, 30) < 3
        shade = 1 - rng.uniform(0.05, 0.5) * grooves
        paint = rng.uniform(70, 220) + rng.uniform(-30, 30, 3)
        return cls(view, (shade[..., None] * paint).astype(np.uint8), left, top, rolls_up)

    @property
    def region(self):
        """The doorway, as the `roi` setting."""
        corners = np.add((self.left, self.top) * 2, (0, 0, *self.leaf.shape[1::-1]))
        return dict(
            zip(("left", "top", "right", "bottom"), corners / (FRAME_SIZE * 2), strict=True)
        )

    def taken(self, opening, rng):
        """A picture at another hour, with the door from 0 (shut) to 1 (open)."""
        rows, columns = (round(opening * side) for side in self.leaf.shape[:2])
        showing = self.leaf[rows:] if self.rolls_up else self.leaf[:, columns:]
        picture, (height, width) = self.view.copy(), showing.shape[:2]
        picture[self.top : self.top + height, self.left : self.left + width] = showing
        return edits.another_hour((picture, picture[..., 1].copy()), rng)[0]


def _photograph(size, rng):
    paths = _photograph_paths()
    return cv2.resize(cv2.imread(str(paths[rng.integers(len(paths))]))[..., ::-1], size)


@cache
def _photograph_paths():
    return sorted(SCENES8.glob("*/*"))


@cache
def _people():
    """`(picture, mask)` of every whole, upright figure in the two videos."""
    people = []
    for path in sorted(DATA.glob("passers-by/*/frames/*")):
        mask = cv2.imread(str(next((path.parents[1] / "masks").glob(f"{path.stem}.*"))), 0)
        _, numbers, boxes, _ = cv2.connectedComponentsWithStats((mask > 127).astype(np.uint8))
        for number, (left, top, width, height, area) in enumerate(boxes[1:], 1):
            if area >= _LEAST_PERSON_PX and height >= 1.5 * width:
                where = np.s_[top : top + height, left : left + width]
                own = np.uint8(255) * (numbers[where] == number)
                people.append((cv2.imread(str(path))[..., ::-1][where].copy(), own))
    return people

"""Seeds of the region and of its background, for segmenters that need both."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.segmentation.marks import Marks, corners
from casekin_indexing.imaging.segmentation.window import Window

_REACH = 0.15  # Without a box, the background starts this share of the image's side from the marks.


@dataclass(frozen=True)
class Seeds:
    """Disjoint masks of a window. `inside` is never empty."""

    window: Window
    inside: Mask
    outside: Mask

    @classmethod
    def place(cls, pixels: Array, marks: Marks, side: int) -> Self:
        """The user's marks, the window's rim as background, and a bare box's middle as region."""
        if marks.box is None:
            window = Window.over(pixels, marks.inside, _REACH * math.sqrt(pixels.size) + 2, side)
        else:
            box = corners(marks.box)
            window = Window.over(pixels, box, 0.04 * np.ptp(box, axis=0).max() + 1, side)
        shape = window.values.shape
        drawn = thickened(window.under(marks.outside))
        if marks.box is None or len(marks.inside):
            core = window.under(marks.inside)
            inside = core | (thickened(core, by=2 if core.sum() == 1 else 1) & ~drawn)
        else:
            x, y = window.from_image(corners(marks.box).mean(axis=0))
            rows, columns = np.indices(shape)
            distance = np.hypot((columns - x) / shape[1], (rows - y) / shape[0]) + drawn
            inside = distance <= max(0.15, distance.min())
        rim = np.ones(shape, bool)
        rim[1:-1, 1:-1] = False
        return cls(window, inside, (rim | drawn) & ~inside)


def thickened(marks: Mask, by: int = 1) -> Mask:
    """A single pixel is too easily cut off from the tissue that it stands for."""
    return cv2.dilate(marks.view(np.uint8), np.ones((3, 3), np.uint8), iterations=by).view(bool)

"""The segmenters by name, and what holds for the result of every one."""

from collections.abc import Callable

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.segmentation.correction import corrected, pieces_at
from casekin_indexing.imaging.segmentation.from_box import from_box
from casekin_indexing.imaging.segmentation.from_marks import from_marks
from casekin_indexing.imaging.segmentation.fuzzy_connectedness import fuzzy_connectedness
from casekin_indexing.imaging.segmentation.marks import (
    Marks,
    confined,
    contradiction,
    corners,
    drawn,
)
from casekin_indexing.imaging.segmentation.normalised_cuts import normalised_cuts
from casekin_indexing.imaging.selection import Segmenter


def _default(pixels: Array, marks: Marks) -> Mask:
    if marks.box is None:
        return from_marks(pixels, marks.inside, marks.outside)
    return from_box(pixels, corners(marks.box), marks.inside, marks.outside)


_SEGMENTERS: dict[Segmenter, Callable[[Array, Marks], Mask]] = {
    "default": _default,
    "fuzzy-connectedness": fuzzy_connectedness,
    "normalised-cuts": normalised_cuts,
}


def segment(pixels: Array, marks: Marks, segmenter: Segmenter) -> Mask:
    """A mask within the box that holds every inside mark and no outside one.

    A polygon is a mask already, so it is only corrected.
    """
    first = _SEGMENTERS[segmenter](pixels, marks) if marks.polygon is None else marks.polygon
    mask = _obeying(confined(corrected(pixels, first, marks), marks.box), marks)
    if marks.polygon is None and len(marks.inside):
        return pieces_at(mask, marks.inside)  # So a stroke across a leak's neck removes all of it.
    if not mask.any():
        # Too small or too hemmed in to segment, so the region is what was drawn.
        mask = _obeying(drawn(marks, pixels.shape), marks)
    if not mask.any():
        raise contradiction("The background strokes cover all that was drawn")
    return mask


def _obeying(mask: Mask, marks: Marks) -> Mask:
    mask = mask.copy()
    mask[marks.inside[:, 1], marks.inside[:, 0]] = True
    mask[marks.outside[:, 1], marks.outside[:, 0]] = False
    return mask

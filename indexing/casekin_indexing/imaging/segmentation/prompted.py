"""The mask that a prompt means."""

import numpy as np

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.segmentation.marks import confined, read_marks
from casekin_indexing.imaging.selection import Prompt


def outline(pixels: Array, prompt: Prompt) -> Mask:
    """The region of a (row, column) slice that `prompt` stands for. It is never empty."""
    marks = read_marks(prompt, pixels.shape)
    if marks.polygon is not None:
        return marks.polygon
    if not len(marks.inside) and prompt.segmenter is None:
        return confined(np.ones(pixels.shape, bool), marks.box)
    from skimage.segmentation import flood

    part = pixels.astype(np.float32)
    if len(marks.inside):
        x, y = marks.inside[0]
    else:
        assert marks.box is not None
        y, x = ((span.start + span.stop) // 2 for span in marks.box)
    part = np.nan_to_num(part)
    return confined(flood(part, (y, x), tolerance=float(part.std()) / 2), marks.box)

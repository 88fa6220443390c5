"""The mask that a prompt stands for."""

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.segmentation.marks import drawn, read_marks
from casekin_indexing.imaging.selection import Prompt


def outline(pixels: Array, prompt: Prompt) -> Mask:
    """The region of a (row, column) slice that `prompt` marks: never empty, and always the same."""
    marks = read_marks(prompt, pixels.shape)
    finished = marks.polygon is not None or prompt.segmenter is None
    if finished and not (len(marks.inside) or len(marks.outside)):
        return drawn(marks, pixels.shape)
    # Imported late: numba and SciPy's solvers take a second, which a drawn region doesn't need.
    from casekin_indexing.imaging.segmentation.segmenters import segment

    return segment(pixels, marks, prompt.segmenter or "default")

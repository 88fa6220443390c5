"""The map that puts each label's mean on its anchor, a one-hot corner.

Ridge scores span the same directions as regularised CFML does when labels are equally common,
and this map removes what differs between the two: rotation and scale.
"""

import numpy as np

from casekin_indexing.arrays import Floats

# Labels whose mean scores differ by less than this cannot be told apart, and are not pulled apart.
_RESOLUTION = 1e-3


def corner_map(label_scores: Floats) -> Floats:
    """(score, corner). Scores sum to 1, so this matrix is an affine map of them."""
    return np.linalg.pinv(label_scores, rtol=_RESOLUTION)

"""A picture as a graph of neighbouring pixels."""

import cv2
import numpy as np
from scipy import sparse

from casekin_indexing.arrays import Floats


def affinities(values: Floats) -> sparse.csr_array:
    """Symmetric links between each pixel and its four neighbours, weaker across an edge.

    Pixels are numbered row by row. A link is in (0, 1], whatever the picture's contrast.
    """
    smooth = cv2.GaussianBlur(values, (0, 0), 0.8).ravel().astype(np.float64)
    number = np.arange(values.size).reshape(values.shape)
    first = np.concatenate([number[:, :-1], number[:-1]], axis=None)
    second = np.concatenate([number[:, 1:], number[1:]], axis=None)
    steps = abs(smooth[first] - smooth[second])
    usual = steps.sum() / max(len(steps), 1) + 1e-6
    # A power, not an exponential, so that strong edges neither tie nor cut the graph apart.
    links = sparse.coo_array(
        ((1 + (steps / usual) ** 2) ** -2, (first, second)), (values.size,) * 2
    )
    return (links + links.T).tocsr()

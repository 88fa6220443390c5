"""Statistics of pixels a fixed step apart: the pairs themselves, and co-occurrence matrices.

Haralick, Shanmugam and Dinstein, "Textural features for image classification", 1973.
"""

import numpy as np
from scipy.special import entr

from casekin_indexing.arrays import Array, Floats, Integers, Mask

DIRECTIONS = {0: (0, 1), 45: (1, -1), 90: (1, 0), 135: (1, 1)}
"""Degrees anticlockwise in the picture, and the rows and columns of a step along that line."""


def paired(image: Array, down: int, right: int) -> tuple[Array, Array]:
    """Two views in which each pixel of the second is a step from that of the first; `down` >= 0."""
    height, width = max(0, image.shape[0] - down), max(0, image.shape[1] - abs(right))
    first, second = max(0, -right), max(0, right)
    return image[:height, first : first + width], image[down:, second : second + width]


def quantised(values: Floats, mask: Mask, levels: int) -> Integers:
    """Equal steps from the mask's lowest value to its highest. Outside it, `levels` itself."""
    inside = values[mask]
    low, high = inside.min(), inside.max()
    grey = np.full(values.shape, levels, np.int32)
    grey[mask] = np.minimum((inside - low) * levels / (high - low or 1), levels - 1)
    return grey


def cooccurrence_statistics(grey: Integers, levels: int) -> dict[str, Floats]:
    """Each statistic in the four `DIRECTIONS`, from symmetric matrices of neighbours' levels."""
    size = levels + 1
    pairs = (paired(grey, *step) for step in DIRECTIONS.values())
    counts = np.array([np.bincount((a * size + b).ravel(), minlength=size**2) for a, b in pairs])
    counts = counts.reshape(-1, size, size)[:, :levels, :levels]
    counts = counts + counts.transpose(0, 2, 1)
    # A direction with no pairs, as across a line, counts as flat.
    counts[:, 0, 0] += ~counts.any(axis=(1, 2))
    shares = counts / counts.sum(axis=(1, 2), keepdims=True)
    level = np.arange(levels)
    gaps = (level[:, None] - level) ** 2
    marginals = shares.sum(axis=2)
    variance = (marginals * (level - (marginals @ level)[:, None]) ** 2).sum(axis=1)
    contrast = (shares * gaps).sum(axis=(1, 2))
    return {
        "energy": (shares**2).sum(axis=(1, 2)),
        "entropy": entr(shares).sum(axis=(1, 2)),
        "contrast": contrast,
        "variance": variance,
        "correlation": 1 - contrast / np.maximum(2 * variance, 1e-12),
        "homogeneity": (shares / (1 + gaps)).sum(axis=(1, 2)),
    }

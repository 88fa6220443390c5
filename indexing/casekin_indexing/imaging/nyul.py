"""Intensity standardisation by three histogram landmarks.

Nyúl, Udupa and Zhang, "New variants of a method of MRI scale standardization", IEEE Transactions
on Medical Imaging 19(2), 2000.
"""

import math
from collections.abc import Sequence

import numpy as np

from casekin_indexing.arrays import Floats

_QUANTILES = np.array([0.01, 0.5, 0.99])
_MAX_SAMPLES = 128 * 128
# The median stays this far inside the range, so that neither piece of the map is near vertical.
_MIN_GAP = 0.02


def landmarks(pixels: Floats) -> Floats:
    """The low, median and high values of the foreground, which is all that exceeds the mean.

    They always rise strictly, also where the foreground has one value or there is none.
    """
    step = math.ceil(math.sqrt(pixels.size / _MAX_SAMPLES))
    values = np.sort(pixels[::step, ::step], axis=None)
    first = np.searchsorted(values, values.mean(), side="right")
    foreground = values[min(int(first), len(values) - 1) :]
    low, median, high = foreground[np.rint(_QUANTILES * (len(foreground) - 1)).astype(int)].tolist()
    if low == high:
        low = float(values[0]) if values[0] < high else high - max(1.0, abs(high))
        median = (low + high) / 2
    gap = _MIN_GAP * (high - low)
    return np.array([low, min(max(median, low + gap), high - gap), high])


def standard_median(training: Sequence[Floats]) -> float:
    """Where the median lies on average once each image's outer landmarks are at 0 and 1."""
    low, median, high = np.transpose(training)
    return float(np.mean((median - low) / (high - low)))


def standardise(values: Floats, marks: Floats, median: float) -> Floats:
    """Map `marks` to 0, `median` and 1. The two linear pieces continue past their ends."""
    low, middle, high = marks.tolist()
    below, above = median / (middle - low), (1 - median) / (high - middle)
    offsets = values - middle
    return offsets * below + np.maximum(offsets, 0) * (above - below) + median

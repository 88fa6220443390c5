"""Intensity standardisation by three histogram landmarks.

Nyúl, Udupa and Zhang, "New variants of a method of MRI scale standardization", IEEE Transactions
on Medical Imaging 19(2), 2000.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class StandardScale:
    """A scale on which the foreground runs from about 0 to 1."""

    median: Floats
    """One value: where the median lies on average once the outer landmarks are at 0 and 1."""
    window: Floats
    """The calibrated values that stand at 0 and 1; empty if no training image was calibrated."""

    @classmethod
    def learn(cls, marks: Sequence[Floats], calibrated: Sequence[bool]) -> "StandardScale":
        low, median, high = np.transpose(marks)
        ends = np.array([low, high])[:, np.array(calibrated)]
        window = np.median(ends, axis=1) if ends.size else np.empty(0)
        return cls(np.mean((median - low) / (high - low), keepdims=True), window)

    def apply(self, values: Floats, marks: Floats, calibrated: bool) -> Floats:
        """Map an image's `marks` to 0, `median` and 1, by two lines that continue past their ends.

        Calibrated values already agree between images, so one line serves them all.
        """
        if calibrated and self.window.size:
            low, high = self.window.tolist()
            return np.asarray((values - low) / (high - low), np.float32)
        low, middle, high = marks.tolist()
        median = self.median.item()
        below, above = median / (middle - low), (1 - median) / (high - middle)
        offsets = values - middle
        standard = offsets * below + np.maximum(offsets, 0) * (above - below) + median
        return np.asarray(standard, np.float32)

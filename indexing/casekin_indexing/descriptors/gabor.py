"""Gabor features, as in the baseline of Huang et al., 2012, section 4.4.

The filters are those of Manjunath and Ma, "Texture features for browsing and retrieval of image
data", IEEE Transactions on Pattern Analysis and Machine Intelligence 18(8), 1996.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from scipy import fft

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Vocabulary
from casekin_indexing.descriptors.standardised import StandardisedTexture
from casekin_indexing.imaging.region import Region

# In cycles a pixel.
_HIGHEST, _LOWEST = 0.4, 0.05
# Two deviations of the widest default filter.
_MARGIN = 24
_HALF_PEAK = math.sqrt(2 * math.log(2))


@dataclass(frozen=True, kw_only=True)
class Gabor(StandardisedTexture):
    """The mean and the deviation of each filter's magnitude in the region: 48 values."""

    scales: Annotated[int, Ge(2), Le(6)] = 4
    orientations: Annotated[int, Ge(2), Le(12)] = 6

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        box = self.standard_box(region, vocabulary, _MARGIN)
        height, width = (fft.next_fast_len(side) for side in box.shape)
        spectrum = fft.fft2(box - box.mean(), (height, width))
        rows, columns = np.nonzero(region.mask[region.bounds])
        inside = (rows + _MARGIN) * width + columns + _MARGIN
        values = []
        for bank in self._banks(height, width):
            responses = fft.ifft2(bank * spectrum, overwrite_x=True).reshape(len(bank), -1)
            magnitudes = np.abs(responses.take(inside, axis=1))
            values.append(np.column_stack([magnitudes.mean(axis=1), magnitudes.std(axis=1)]))
        return np.concatenate(values, axis=None, dtype=np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        return [
            f"{summary} Gabor response at {1 / frequency:.3g} px and {angle:.0f}°"
            for frequency in np.geomspace(_HIGHEST, _LOWEST, self.scales)
            for angle in np.arange(self.orientations) * 180 / self.orientations
            for summary in ("mean", "deviation of")
        ]

    def _banks(self, height: int, width: int) -> Iterator[Floats]:
        """For each scale, the frequency response at each orientation. Neighbours meet at half."""
        ratio = (_HIGHEST / _LOWEST) ** (1 / (self.scales - 1))
        # The deviations along and across a filter's direction, over its centre frequency.
        radial = (ratio - 1) / (ratio + 1) / _HALF_PEAK
        lateral = math.tan(math.pi / 2 / self.orientations) * math.sqrt(_HALF_PEAK**-2 - radial**2)
        turns = np.arange(self.orientations, dtype=np.float32) / self.orientations
        angles = math.pi * turns[:, None, None]
        up = -fft.fftfreq(height).astype(np.float32)[:, None]
        right = fft.fftfreq(width).astype(np.float32)
        along = (right * np.cos(angles) + up * np.sin(angles)) / radial
        across = ((up * np.cos(angles) - right * np.sin(angles)) / lateral) ** 2
        for frequency in np.geomspace(_HIGHEST, _LOWEST, self.scales).tolist():
            exponent = ((along - frequency / radial) ** 2 + across) * (-0.5 / frequency**2)
            yield np.exp(np.maximum(exponent, -30))  # Lower would give slow, denormal numbers.

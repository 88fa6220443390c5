"""Daubechies wavelet features, as in the baseline of Huang et al., 2012, section 4.4."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pywt
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Vocabulary
from casekin_indexing.descriptors.standardised import StandardisedTexture
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class Wavelet(StandardisedTexture):
    """The mean and the variance of each sub-band's magnitudes in the region: 20 values."""

    levels: Annotated[int, Ge(1), Le(4)] = 3
    moments: Annotated[int, Ge(1), Le(8)] = 2
    """The wavelet's vanishing moments: 1 is Haar's, 2 is `db2`."""

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        # Wide enough that the transform's wrap-around does not reach the region.
        margin = (self.moments + 1) * 2**self.levels
        smooth = self.standard_box(region, vocabulary, margin)
        rows, columns = np.nonzero(region.mask[region.bounds])
        bands = []
        for level in range(1, self.levels + 1):
            smooth, details = pywt.dwt2(smooth, f"db{self.moments}", mode="periodization")
            inside = np.zeros(smooth.shape, bool)
            inside[(rows + margin) >> level, (columns + margin) >> level] = True
            bands += [np.abs(detail[inside]) for detail in details]
        bands.append(np.abs(smooth[inside]))
        return np.array([(band.mean(), band.var()) for band in bands], np.float32).ravel()

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        details = [
            f"{direction} wavelet detail at level {level}"
            for level in range(1, self.levels + 1)
            for direction in ("horizontal", "vertical", "diagonal")
        ]
        bands = [*details, "wavelet approximation"]
        return [f"{summary} {band}" for band in bands for summary in ("mean", "variance of")]

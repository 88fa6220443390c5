"""The autocovariance of a region, of which the `polynomial` metric makes quadratic features."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.pixel_pairs import paired
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class Autocovariance(Descriptor):
    """For each lag, the mean product of standard scores over the pairs inside the region.

    The values depend on the region's pixels alone, and not on brightness, contrast or a half turn.
    They are 0 for a lag with no pairs, and for a flat region.
    """

    aspect: ClassVar[Aspect] = "texture"

    radius: Annotated[int, Ge(1), Le(5)] = 2
    """The longest lag each way. A lag and its opposite are the same, so 2 gives 13 values."""

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        mask = region.mask[region.bounds]
        inside = region.pixels[region.bounds][mask].astype(np.float64)
        scores = np.zeros(mask.shape)
        scores[mask] = (inside - inside.mean()) / (inside.std() or 1)
        sums = [np.einsum("ij,ij", *paired(scores, *lag)) for lag in self._lags]
        pairs = [np.count_nonzero(np.logical_and(*paired(mask, *lag))) for lag in self._lags]
        return np.asarray(sums / np.maximum(pairs, 1), np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        return [f"autocovariance at x {right:+}, y {down:+}" for down, right in self._lags]

    @property
    def _lags(self) -> list[tuple[int, int]]:
        steps = range(-self.radius, self.radius + 1)
        return [(down, right) for down, right in product(steps, steps) if (down, right) >= (0, 0)]

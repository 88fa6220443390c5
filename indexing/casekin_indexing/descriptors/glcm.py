"""Grey-level co-occurrence features, as in the baseline of Huang et al., 2012, section 4.4."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.pixel_pairs import cooccurrence_statistics, quantised
from casekin_indexing.imaging.region import Region

_STATISTICS = ("energy", "entropy", "contrast", "variance", "correlation", "homogeneity")


@dataclass(frozen=True, kw_only=True)
class Cooccurrence(Descriptor):
    """The mean and the variance of six statistics over four directions: 12 values.

    They depend on the region's pixels alone, and not on brightness, contrast, flips or quarter
    turns.
    """

    aspect: ClassVar[Aspect] = "texture"

    levels: Annotated[int, Ge(2), Le(256)] = 32

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        grey = quantised(region.pixels[region.bounds], region.mask[region.bounds], self.levels)
        statistics = cooccurrence_statistics(grey, self.levels)
        table = np.array([statistics[name] for name in _STATISTICS])
        return np.concatenate([table.mean(axis=1), table.var(axis=1)], dtype=np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        return [
            f"{summary} co-occurrence {name}"
            for summary in ("mean", "variance over directions of")
            for name in _STATISTICS
        ]

"""How large a region is."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class Size(Descriptor):
    """The logarithm of the area in grid pixels, so that equal ratios are equally far apart."""

    aspect: ClassVar[Aspect] = "shape"

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        return np.log([np.count_nonzero(region.mask) * region.shrink**2], dtype=np.float32)

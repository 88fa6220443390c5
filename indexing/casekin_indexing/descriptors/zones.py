"""How bright a region is from its core out to the tissue around it."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from casekin_indexing.arrays import Floats, Mask
from casekin_indexing.descriptors.brightness import relative_brightness
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.oval import as_oval
from casekin_indexing.descriptors.patches import widened
from casekin_indexing.imaging.region import Region

_QUANTILES = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
_NEAR, _FAR = 6, 20


@dataclass(frozen=True, kw_only=True)
class Zones(Descriptor):
    """Quantiles of brightness in the core and rim of the region's oval, and two bands outside.

    They keep what patches lose by being normalised, such as how strongly a lesion enhances.
    """

    aspect: ClassVar[Aspect] = "texture"

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        box = widened(region.bounds, _FAR, region.mask.shape)
        pixels, mask = region.pixels[box], as_oval(region).mask[box]
        depth, distance = _depth(np.pad(mask, 1))[1:-1, 1:-1], _depth(~mask)
        middle = depth.max() / 2
        near, far = ~mask & (distance < _NEAR), (distance >= _NEAR) & (distance < _FAR)
        quantiles = []
        for zone in (depth >= middle, mask & (depth < middle), near, far):
            values = np.sort(pixels[zone if zone.any() else mask])
            quantiles.append(values[(_QUANTILES * len(values)).astype(int)])
        return relative_brightness(np.concatenate(quantiles), region)


def _depth(mask: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3), np.float32)

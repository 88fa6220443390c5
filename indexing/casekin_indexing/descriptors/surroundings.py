"""Where a region lies, told by a coarse log-polar map of the anatomy around it."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.brightness import relative_brightness
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.imaging.region import Region

_RINGS, _SECTORS = 6, 16
_SAMPLES = 8
"""Each way, in each cell of the map."""
_RADII = 16, 256


@dataclass(frozen=True, kw_only=True)
class Surroundings(Descriptor):
    """The mean and the spread of brightness in each cell.

    Each cell is paired with its mirror image, and their sum and the size of their difference are
    kept. So left and right don't matter, while lying on the body's midline does.
    """

    aspect: ClassVar[Aspect] = "texture"

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        y, x = ((span.start + span.stop - 1) / 2 for span in region.bounds)
        radii = np.geomspace(*_RADII, _RINGS * _SAMPLES)[:, None]
        angles = (np.arange(_SECTORS * _SAMPLES) + 0.5) * 2 * np.pi / (_SECTORS * _SAMPLES)
        places = np.dstack([x + radii * np.sin(angles), y + radii * np.cos(angles)])
        columns, rows = np.moveaxis(places.astype(np.float32), 2, 0)
        samples = cv2.remap(
            region.pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        brightness = relative_brightness(np.asarray(samples, np.float32), region)
        cells = brightness.reshape(_RINGS, _SAMPLES, _SECTORS, _SAMPLES)
        maps = np.stack([cells.mean(axis=(1, 3)), 2 * cells.std(axis=(1, 3))])
        right, left = maps[..., : _SECTORS // 2], maps[..., ::-1][..., : _SECTORS // 2]
        return np.concatenate([right + left, np.abs(right - left)]).ravel()

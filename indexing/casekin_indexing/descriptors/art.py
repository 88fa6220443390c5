"""The angular radial transform, MPEG-7's descriptor of a region's shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Mask
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.descriptors.tiles import coverage
from casekin_indexing.imaging.region import Region

_TILES = 96


@dataclass(frozen=True, kw_only=True)
class AngularRadialTransform(Descriptor):
    """Magnitudes over that of the first coefficient, which is left out.

    The basis is `exp(imθ)`, times `2 cos(πnρ)` where n > 0, on the least disk about the centre of
    mass that holds the region. The values ignore position, size, rotation and mirroring.
    """

    aspect = "shape"

    angular: Annotated[int, Ge(2), Le(24)] = 12
    radial: Annotated[int, Ge(1), Le(12)] = 3

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        box = region.mask[region.bounds]
        cover = coverage(box, _TILES)
        rows, columns = np.nonzero(cover)
        mass = cover[rows, columns] / cover.sum()
        z = ((columns + 0.5) * box.shape[1] + 1j * (rows + 0.5) * box.shape[0]) / _TILES
        centre = mass @ z
        z = (z - centre) / _radius(box, centre)
        distance = np.abs(z)
        radial = 2 * np.cos(np.pi * np.outer(np.arange(self.radial), distance))
        radial[0] = 1
        # A tile at the very centre has no direction, and the floor makes it count for none.
        direction = z.conj() / np.maximum(distance, 1e-6)
        turned = np.empty((self.angular, len(z)), complex)
        turned[0] = mass
        for m in range(1, self.angular):
            turned[m] = turned[m - 1] * direction
        magnitudes: Floats = np.abs(radial @ turned.T).ravel()[1:]
        return magnitudes.astype(np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        return [f"ART coefficient {pair}" for pair in np.ndindex(self.radial, self.angular)][1:]


def _radius(box: Mask, centre: complex) -> float:
    """The distance to the farthest corner of a pixel, which is at one end of its row."""
    rows = np.flatnonzero(box.any(axis=1))
    left, right = box.argmax(axis=1)[rows], box.shape[1] - box[:, ::-1].argmax(axis=1)[rows]
    across = np.maximum(centre.real - left, right - centre.real)
    return float(np.hypot(across, np.abs(rows + 0.5 - centre.imag) + 0.5).max())

"""Fisher vectors of raw patches, pooled by intensity order over a region and its surroundings.

Cheng et al., "Retrieval of brain tumors by adaptive spatial pooling and Fisher vector
representation", PLoS ONE 11(6): e0157112, 2016.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Mask
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.mixture import Mixture
from casekin_indexing.descriptors.patches import (
    cut_patches,
    lattice,
    scattered,
    surroundings,
    widened,
)
from casekin_indexing.imaging.region import Region
from casekin_indexing.pca import principal_components

_TRAINING_PATCHES = 60_000
_CALIBRATED_RANGE = (-1000.0, 1000.0)


@dataclass(frozen=True, kw_only=True)
class FisherVector(Descriptor):
    """For each band of intensity, a unit vector of 2 × `components` × `dimensions` values.

    Brightness and contrast make no difference, unless the image is calibrated.
    """

    aspect: ClassVar[Aspect] = "texture"
    sample_size: ClassVar[int] = 600
    precision: ClassVar[Literal["float16", "float32"]] = "float16"

    components: Annotated[int, Ge(1), Le(128)] = 64
    dimensions: Annotated[int, Ge(1), Le(32)] = 24
    """The most principal components of a patch that are kept."""
    bands: Annotated[int, Ge(1), Le(8)] = 8
    """The patches are split into this many equal parts by the intensity of their centres."""
    patch: Annotated[int, Ge(3), Le(15)] = 9
    dilation: Annotated[int, Ge(0), Le(64)] = 24
    stride: Annotated[int, Ge(1), Le(8)] = 2
    """The step between patches, each way."""

    def fit(self, sample: Sequence[Region]) -> Vocabulary:
        random = np.random.default_rng(0)
        share = -(-_TRAINING_PATCHES // len(sample))
        patches = np.hstack(
            [
                cut_patches(image, *scattered(mask, share, random), self.patch)
                for image, mask in map(self.augmented, sample)
            ]
        )
        basis = principal_components(patches.T, self.dimensions)
        centre = (basis.mean @ basis.axes)[:, None]
        mixture = Mixture.fit(basis.axes.T @ patches - centre, self.components, random)
        return {"axes": basis.axes, "centre": centre, **vars(mixture)}

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        mixture = Mixture(vocabulary["weights"], vocabulary["means"], vocabulary["variances"])
        return mixture.fisher_vectors(self.points(region, vocabulary), self.bands).ravel()

    def points(self, region: Region, vocabulary: Vocabulary) -> Floats:
        """(dimension, patch): the reduced patches, from the darkest centre to the brightest."""
        image, mask = self.augmented(region)
        rows, columns = lattice(mask, self.stride)
        half = self.patch // 2
        order = _stable_order(image[rows + half, columns + half])
        patches = cut_patches(image, rows[order], columns[order], self.patch)
        points: Floats = vocabulary["axes"].T @ patches
        points -= vocabulary["centre"]
        return points

    def augmented(self, region: Region) -> tuple[Floats, Mask]:
        """The scaled image and the dilated mask, in a box. The image has half a patch more."""
        box = widened(region.bounds, self.dilation, region.mask.shape)
        outside = (~region.mask[box]).view(np.uint8)
        mask = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_5) <= self.dilation
        pixels = region.pixels
        low, high = _CALIBRATED_RANGE if region.calibrated else (pixels.min(), pixels.max())
        return (surroundings(pixels, box, self.patch // 2) - low) / (high - low or 1.0), mask


def _stable_order(values: Floats) -> Integers:
    """A stable `argsort` to six decimals, at the speed of NumPy's vectorised plain sort."""
    keys = np.rint(values * 2**20).astype(np.int64) * len(values) + np.arange(len(values))
    return np.sort(keys) % len(values)

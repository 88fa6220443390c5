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

from casekin_indexing.arrays import Floats, Mask
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.mixture import Mixture, powers
from casekin_indexing.descriptors.patches import cut_patches, lattice, scattered, surroundings
from casekin_indexing.imaging.region import Region
from casekin_indexing.pca import principal_components

_PATCH_BUDGET = 12_000
_TRAINING_PATCHES = 60_000
_CALIBRATED_RANGE = (-1000.0, 1000.0)


@dataclass(frozen=True, kw_only=True)
class FisherVector(Descriptor):
    """For each band of intensity, a unit vector of 2 × `components` × `dimensions` values.

    The values do not change when the region moves with its surroundings or, unless the image is
    calibrated, when brightness and contrast change.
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
        patches = np.concatenate(
            [
                cut_patches(image, *scattered(mask, share, random), self.patch)
                for image, mask in map(self._augmented, sample)
            ]
        )
        basis = principal_components(patches, self.dimensions)
        mixture = Mixture.fit(basis.project(patches), self.components, random)
        return {"patch_mean": basis.mean, "patch_axes": basis.axes, **vars(mixture)}

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        mixture = Mixture(vocabulary["weights"], vocabulary["means"], vocabulary["variances"])
        image, mask = self._augmented(region)
        rows, columns = lattice(mask, self.stride, _PATCH_BUDGET)
        half = self.patch // 2
        order = np.argsort(image[rows + half, columns + half], kind="stable")
        patches = cut_patches(image, rows[order], columns[order], self.patch)
        patches -= vocabulary["patch_mean"]
        terms = powers(patches @ vocabulary["patch_axes"])
        bands = zip(
            np.array_split(mixture.posteriors(terms), self.bands, axis=1),
            np.array_split(terms, self.bands),
            strict=True,
        )
        sums = np.array([posteriors @ band for posteriors, band in bands])
        gradients = mixture.gradients(sums).reshape(self.bands, -1).astype(np.float32)
        sizes = np.abs(gradients)
        sizes /= np.maximum(sizes.sum(axis=1, keepdims=True), 1e-30)
        return np.copysign(np.sqrt(sizes), gradients).ravel()

    def _augmented(self, region: Region) -> tuple[Floats, Mask]:
        """The dilated mask's box, and the scaled image with half a patch more on each side."""
        rows, columns = (
            slice(max(0, span.start - self.dilation), min(size, span.stop + self.dilation))
            for span, size in zip(region.bounds, region.mask.shape, strict=True)
        )
        outside = (~region.mask[rows, columns]).view(np.uint8)
        mask = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_5) <= self.dilation
        low, high = _CALIBRATED_RANGE if region.calibrated else cv2.minMaxLoc(region.pixels)[:2]
        image = surroundings(region.pixels, (rows, columns), self.patch // 2)
        return (image - low) / (high - low or 1.0), mask

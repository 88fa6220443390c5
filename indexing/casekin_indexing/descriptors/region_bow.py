"""The region-specific bag of visual words.

Huang et al., "Retrieval of brain tumors with region-specific bag-of-visual-words representations
in contrast-enhanced MRI images", Computational and Mathematical Methods in Medicine, 2012.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Mask
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.margin import unroll_margin
from casekin_indexing.descriptors.patches import cut_patches, lattice, scattered, surroundings
from casekin_indexing.descriptors.visual_words import learn_words, nearest_words
from casekin_indexing.imaging import nyul
from casekin_indexing.imaging.region import Region

_TRAINING_PATCHES_PER_WORD = 150


@dataclass(frozen=True, kw_only=True)
class RegionBagOfWords(Descriptor):
    """Square roots of word frequencies in the region, in its margin, and in each margin quadrant.

    Each of those three levels has unit length. Brightness and contrast make no difference, unless
    the image is calibrated.
    """

    version: ClassVar[int] = 2
    aspect: ClassVar[Aspect] = "texture"
    sample_size: ClassVar[int] = 600
    precision: ClassVar[Literal["float16", "float32"]] = "float16"

    region_words: Annotated[int, Ge(2), Le(2048)] = 1000
    margin_words: Annotated[int, Ge(2), Le(1024)] = 300
    patch: Annotated[int, Ge(3), Le(11)] = 7
    reach: Annotated[int, Ge(5), Le(40)] = 15
    """How far the margin extends on each side of the outline."""
    stride: Annotated[int, Ge(1), Le(8)] = 1
    """The step between patches, each way."""

    def fit(self, sample: Sequence[Region]) -> Vocabulary:
        random = np.random.default_rng(0)
        region_share, margin_share = (
            -(-words * _TRAINING_PATCHES_PER_WORD // len(sample))
            for words in (self.region_words, self.margin_words)
        )
        marks, calibrated, inner, outer = [], [], [], []
        for region in sample:
            marks.append(nyul.landmarks(region.pixels))
            calibrated.append(region.calibrated)
            corners = scattered(region.mask[region.bounds], region_share, random)
            inner.append(cut_patches(self._box(region), *corners, self.patch))
            strip = unroll_margin(region, self.reach).strip
            corners = scattered(self._corners_in(strip), margin_share, random)
            outer.append(cut_patches(self._wrapped(strip), *corners, self.patch))
        scale = nyul.StandardScale.learn(marks, calibrated)

        def words(patches: list[Floats], count: int) -> Floats:
            standard = list(map(scale.apply, patches, marks, calibrated))
            return learn_words(np.hstack(standard), count, random)

        return {
            **vars(scale),
            "region_words": words(inner, self.region_words),
            "margin_words": words(outer, self.margin_words),
        }

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        scale = nyul.StandardScale(vocabulary["median"], vocabulary["window"])
        marks = nyul.landmarks(region.pixels)

        def words(image: Floats, corners: tuple[Integers, Integers], table: Floats) -> Integers:
            standard = scale.apply(image, marks, region.calibrated)
            return nearest_words(cut_patches(standard, *corners, self.patch), table)

        corners = lattice(region.mask[region.bounds], self.stride)
        inner = words(self._box(region), corners, vocabulary["region_words"])
        margin = unroll_margin(region, self.reach)
        corners = lattice(self._corners_in(margin.strip), self.stride)
        outer = words(self._wrapped(margin.strip), corners, vocabulary["margin_words"])
        bins = margin.quadrants[corners[0]] * self.margin_words + outer
        quadrants = np.bincount(bins, minlength=4 * self.margin_words).reshape(4, -1)
        levels = (
            np.bincount(inner, minlength=self.region_words),
            quadrants.sum(0),
            quadrants.ravel(),
        )
        return np.concatenate([np.sqrt(each / each.sum()) for each in levels], dtype=np.float32)

    def _box(self, region: Region) -> Floats:
        """The image in which a patch's corner has its centre's position in the bounding box."""
        return surroundings(region.pixels, region.bounds, self.patch // 2)

    def _wrapped(self, strip: Floats) -> Floats:
        """The strip continued past its ends, as the outline is closed."""
        half = self.patch // 2
        return strip.take(np.arange(-half, len(strip) + half), axis=0, mode="wrap")

    def _corners_in(self, strip: Floats) -> Mask:
        return np.ones((len(strip), strip.shape[1] - self.patch + 1), bool)

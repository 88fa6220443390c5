"""The base of descriptors that read intensities on Nyúl's standard scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.patches import surroundings
from casekin_indexing.imaging.nyul import StandardScale, landmarks
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class StandardisedTexture(Descriptor):
    """Its values do not change with brightness and contrast, unless the image is calibrated."""

    aspect: ClassVar[Aspect] = "texture"
    sample_size: ClassVar[int] = 200

    def fit(self, sample: Sequence[Region]) -> Vocabulary:
        marks, calibrated = zip(
            *((landmarks(region.pixels), region.calibrated) for region in sample), strict=True
        )
        return vars(StandardScale.learn(marks, calibrated))

    def standard_box(self, region: Region, vocabulary: Vocabulary, margin: int) -> Floats:
        """The region's bounding box and `margin` pixels around it, on the standard scale."""
        box = surroundings(region.pixels, region.bounds, margin)
        return StandardScale(**vocabulary).apply(box, landmarks(region.pixels), region.calibrated)

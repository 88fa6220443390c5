"""A frozen DINOv2's view of a square around the region, pooled from the region outwards."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from annotated_types import Ge, Le, Len, MultipleOf

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.dinov2.network import PATCH, shared_network
from casekin_indexing.descriptors.oval import ellipse
from casekin_indexing.imaging.region import Region

# A calibrated image is shown from this far below the region's values to as far above them, as a
# radiologist would window it. The whole range of CT would leave soft tissue one flat grey.
_CALIBRATED_MARGIN = 150
_WINDOW = (0.005, 0.999)
"""Quantiles of any other slice. Those of the square alone would hide how bright a lesion is."""
_SAMPLES = 8
"""Each way, in each patch, of the ellipse that it is tested against."""


@dataclass(frozen=True, kw_only=True)
class Encoder(Descriptor):
    """For each layer, the mean token in the ellipse of the region's box, beside it, and overall.

    The ellipse scores as well as the outline does, and is the same for a box drawn in its place.
    """

    aspect: ClassVar[Aspect] = "encoder"
    precision: ClassVar[Literal["float16", "float32"]] = "float16"

    side: Annotated[int, Ge(2 * PATCH), Le(448), MultipleOf(PATCH)] = 140
    """The side of the picture that the encoder sees."""
    reach: Annotated[float, Ge(1), Le(8)] = 1.3
    """The square's side is this many times the region's, with `margin` more at each end."""
    margin: Annotated[int, Ge(0), Le(512)] = 40
    layers: Annotated[tuple[Annotated[int, Ge(1), Le(12)], ...], Len(1, 12)] = (6,)
    """Counted from 1. The middle layers tell lesions apart better than the last ones do."""
    mirrored: bool = False
    """Whether to average with the mirror image, so that left and right make no difference."""

    def prepare(self) -> None:
        shared_network(self._layers)

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        height, width = (span.stop - span.start for span in region.bounds)
        extent = round(self.reach * max(height, width) + 2 * self.margin)
        extent = min(extent, max(region.mask.shape))
        picture, network = view(region, extent, self.side), shared_network(self._layers)
        tokens = network.tokens(picture)
        if self.mirrored:  # The pools are symmetric, so its tokens need not be turned back.
            tokens = (tokens + network.tokens(picture[:, ::-1])) / 2
        return (pools(height / extent, width / extent, self.side // PATCH) @ tokens[:, 1:]).ravel()

    @property
    def _layers(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.layers)))


def view(region: Region, extent: int, side: int) -> Floats:
    """The square of `extent` pixels centred on the region, resized, with values from 0 to 1."""
    y, x = ((span.start + span.stop - 1) / 2 for span in region.bounds)
    square = cv2.getRectSubPix(region.pixels, (extent, extent), (x, y))
    method = cv2.INTER_AREA if extent > side else cv2.INTER_CUBIC
    picture = np.asarray(cv2.resize(square, (side, side), interpolation=method), np.float32)
    if region.calibrated:
        low, high = np.quantile(region.pixels[region.mask], [0.05, 0.95]).tolist()
        low, high = low - _CALIBRATED_MARGIN, high + _CALIBRATED_MARGIN
    else:
        low, high = np.quantile(region.pixels[::4, ::4], _WINDOW).tolist()
    windowed: Floats = np.clip((picture - low) / (high - low or 1), 0, 1)
    return windowed


def pools(height: float, width: float, cells: int) -> Floats:
    """(3, patch): weights that sum to 1, for a centred ellipse, the patches next to it, and all.

    The ellipse's axes are fractions of the picture's side.
    """
    fine = ellipse((cells * _SAMPLES,) * 2, height, width)
    inside = fine.reshape(cells, _SAMPLES, cells, _SAMPLES).mean(axis=(1, 3), dtype=np.float32)
    ring = cv2.dilate(inside, np.ones((3, 3), np.uint8)) - inside
    weights = np.stack([inside, ring if ring.any() else inside, np.ones_like(ring)]).reshape(3, -1)
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares

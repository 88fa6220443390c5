"""Texture and edges of a whole picture and of its quarters, and a thumbnail's pixels.

Mueen, Sapiyan Baba and Zainuddin, "Multilevel feature extraction and X-ray image classification",
Journal of Applied Sciences 7:1224, 2007.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.descriptors.descriptor import Aspect, Descriptor, Vocabulary
from casekin_indexing.descriptors.pixel_pairs import DIRECTIONS, cooccurrence_statistics
from casekin_indexing.imaging.region import Region

_SIDE = 100
_THUMBNAIL_SIDE = 15
_LEVELS = 16
_EDGE_BINS = 36
# Sobel magnitudes, on a picture that runs from 0 to 255.
_CANNY_THRESHOLDS = (40, 100)
_STATISTICS = ("contrast", "energy", "homogeneity", "entropy")
_PARTS = {
    "whole picture": np.s_[:, :],
    "upper left": np.s_[: _SIDE // 2, : _SIDE // 2],
    "upper right": np.s_[: _SIDE // 2, _SIDE // 2 :],
    "lower left": np.s_[_SIDE // 2 :, : _SIDE // 2],
    "lower right": np.s_[_SIDE // 2 :, _SIDE // 2 :],
}


@dataclass(frozen=True, kw_only=True)
class Multilevel(Descriptor):
    """53 global, 212 local and 225 pixel features of the region's bounding box.

    The box is resized to a square and stretched to the full grey range, so the values do not
    depend on its size, brightness or contrast.
    """

    aspect: ClassVar[Aspect] = "texture"

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        box = region.pixels[region.bounds]
        # Stretched first, so that the rounding of a resize is never mistaken for texture.
        picture = _resized((box - box.min()) / (np.ptp(box) or 1), _SIDE)
        grey = np.minimum(picture * _LEVELS, _LEVELS - 1).astype(np.int32)
        edges = _edge_bins(picture)
        values = []
        for part in _PARTS.values():
            statistics = cooccurrence_statistics(grey[part], _LEVELS)
            values += [statistics[name] for name in _STATISTICS]
            values.append(
                np.bincount(edges[part].ravel(), minlength=_EDGE_BINS + 1) / grey[part].size
            )
        values.append(_resized(picture, _THUMBNAIL_SIDE).ravel())
        return np.concatenate(values, dtype=np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        of_a_part = [
            *(f"{name} at {angle}°" for name in _STATISTICS for angle in DIRECTIONS),
            *(f"share of edges brightening to {k * 360 // _EDGE_BINS}°" for k in range(_EDGE_BINS)),
            "share of pixels off edges",
        ]
        return [
            *(f"{name} in the {part}" for part in _PARTS for name in of_a_part),
            *(
                f"thumbnail at x {x}, y {y}"
                for y, x in np.ndindex(_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)
            ),
        ]


def _resized(picture: Floats, side: int) -> Floats:
    method = cv2.INTER_AREA if min(picture.shape) >= side else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, (side, side), interpolation=method), np.float32)


def _edge_bins(picture: Floats) -> Integers:
    """The direction of each Canny edge pixel, anticlockwise from the right; else a last bin."""
    smooth = cv2.GaussianBlur(picture * 255, (0, 0), 1)
    right, down = (
        np.rint(cv2.Sobel(smooth, cv2.CV_32F, *order)).astype(np.int16)
        for order in ((1, 0), (0, 1))
    )
    edges = cv2.Canny(right, down, *_CANNY_THRESHOLDS, L2gradient=True)
    bins = np.rint(np.arctan2(-down, right) * _EDGE_BINS / (2 * np.pi)).astype(np.intp)
    return np.where(edges, bins % _EDGE_BINS, _EDGE_BINS)

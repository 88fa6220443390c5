"""The straight-line Hough signature of a region's outline (Elsayed et al., method 1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.imaging.outline import evenly_spaced, perimeter, trace
from casekin_indexing.imaging.region import Region

_MAX_VOTERS = 2048


@dataclass(frozen=True, kw_only=True)
class HoughSignature(Descriptor):
    """For each angle of a line's normal, how much of the outline lies on such lines.

    It ignores position. Turning the region shifts it circularly.
    """

    aspect = "shape"

    angles: Annotated[int, Ge(4), Le(360)] = 180
    tolerance: Annotated[float, Ge(0), Le(20)] = 0.9
    """How far, in pixels, the simplified outline may lie from the true one."""

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        mask = region.mask[region.bounds]
        moments = cv2.moments(mask.astype(np.uint8))
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        polygon = simplified(trace(mask) - centre, self.tolerance)
        voters = evenly_spaced(polygon, min(max(round(perimeter(polygon)), 1), _MAX_VOTERS))
        theta = np.arange(self.angles) * (np.pi / self.angles)
        reach = int(np.hypot(*voters.T).max()) + 1
        # Each angle's cells of ρ follow the last angle's, so that one count fills the accumulator.
        width = 2 * reach + 1
        middles = np.arange(self.angles)[:, None] * width + reach + 0.5
        cells = np.column_stack([np.cos(theta), np.sin(theta)]) @ voters.T + middles
        votes = np.bincount(cells.astype(np.intp).ravel(), minlength=self.angles * width)
        # Every angle gets the same number of votes: only their squares tell angles apart.
        signature = (votes**2).reshape(self.angles, width).sum(axis=1)
        return np.asarray(signature / signature.mean(), np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        return [f"outline facing {180 * i / self.angles:.4g}°" for i in range(self.angles)]


def simplified(outline: Floats, tolerance: float) -> Floats:
    """Douglas-Peucker on a closed outline, from its point farthest from the origin."""
    points = np.roll(outline, -np.hypot(*outline.T).argmax(), axis=0).astype(np.float32)
    opposite = np.hypot(*(points - points[0]).T).argmax()
    if opposite == 0:
        return points
    # OpenCV picks its own start on a closed curve, so it is given two open halves.
    halves = points[: opposite + 1], np.concatenate([points[opposite:], points[:1]])
    return np.concatenate([cv2.approxPolyDP(half, tolerance, False)[:-1, 0] for half in halves])

"""A region as the lengths of the spokes that cross it (Elsayed et al., method 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Mask
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class Spokes(Descriptor):
    """Lengths in grid pixels. They ignore position, and keep size and orientation."""

    aspect = "shape"

    length: Annotated[int, Ge(2), Le(1024)] | None = 128
    """How many values the series is resampled to. None keeps it as it is, for time warping."""

    @property
    def is_series(self) -> bool:
        return self.length is None

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        series = spoke_series(region.mask[region.bounds]) * region.shrink
        if self.length is not None:
            series = resampled(series, self.length)
        return series.astype(np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str] | None:
        if self.length is None:
            return None
        return [f"spoke {number + 1} of {self.length}" for number in range(self.length)]


def resampled(series: Floats, length: int) -> Floats:
    return np.interp(np.linspace(0, len(series) - 1, length), np.arange(len(series)), series)


def spoke_ends(height: int, width: int) -> tuple[Floats, Floats]:
    """How far to the right of the hub and above it each spoke meets the edge of a box.

    The hub is the middle of the lower edge. There is a spoke for each pixel up the left edge, along
    the top and down the right edge.
    """
    rise = np.arange(height) + 0.5
    side = np.full(height, width / 2)
    right = np.concatenate([-side, np.arange(width) + 0.5 - width / 2, side])
    return right, np.concatenate([rise, np.full(width, height), rise[::-1]])


def bearing(right: Floats, up: Floats) -> Floats:
    """The angle at the hub, which rises from 0 to π in the order of the spokes."""
    angles: Floats = np.arctan2(up, -right)
    return angles


def spoke_series(box: Mask) -> Floats:
    """The exact length of each spoke inside the region, with each pixel taken as a filled square.

    That length is the sum of the distances at which the spoke leaves the region, less those at
    which it enters. So only the pixel edges on the boundary are visited.
    """
    height, width = box.shape
    right, up = spoke_ends(height, width)
    angles = bearing(right, up)
    padded = np.zeros((height + 2, width + 2), np.int8)
    padded[1:-1, 1:-1] = box[::-1]

    def crossed(x: Floats, y: Floats, dx: int, dy: int, values: Floats) -> Floats:
        """For each spoke, the sum of `values` over the edges from (x, y) that it crosses."""
        ends = [bearing(x, y), bearing(x + dx, y + dy)]
        first, last = np.searchsorted(angles, [np.minimum(*ends), np.maximum(*ends)])
        size = len(angles) + 1
        return np.cumsum(np.bincount(first, values, size) - np.bincount(last, values, size))[:-1]

    x, y, leaving = _edges(padded[:-1, 1:-1] - padded[1:, 1:-1], width)
    share = crossed(x, y, 1, 0, leaving * y) / up
    x, y, leaving = _edges(padded[1:-1, :-1] - padded[1:-1, 1:], width)
    # The upright spoke of an odd width crosses no upright edge.
    share += crossed(x, y, 0, 1, leaving * np.abs(x)) / np.where(right == 0, 1, right)
    lengths: Floats = np.maximum(share, 0) * np.hypot(right, up)
    return lengths


def _edges(steps: Integers, width: int) -> tuple[Floats, Floats, Floats]:
    """x and y, from the hub, of the start of each edge where the mask steps, and the step."""
    found = np.flatnonzero(steps != 0)
    row, column = np.divmod(found, steps.shape[1])
    return column - width / 2, row.astype(float), steps.ravel()[found].astype(float)

"""A part of a slice on a small grid, so that cost does not depend on the size of the image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Floats, Integers, Mask
from casekin_indexing.imaging.region import without_padding


@dataclass(frozen=True)
class Window:
    """`values` are the slice's `bounds`, resampled, as float32 from 0 to 1."""

    values: Floats
    bounds: tuple[slice, slice]
    image_shape: tuple[int, ...]

    @classmethod
    def around(
        cls, pixels: Array, centre: Floats, reach: Floats | float, side: Floats | float
    ) -> Self:
        """What lies within `reach` of `centre`, both (x, y), scaled so that it spans `side`."""
        size = np.array(pixels.shape[::-1])
        start = np.floor(centre - reach).clip(0, size - 1).astype(int)
        stop = (np.ceil(centre + reach) + 1).clip(1, size).astype(int)
        shrink = np.broadcast_to(2 * reach / side, 2)
        step = np.maximum(1, shrink // 4).astype(
            int
        )  # Sixteen samples are enough to even out noise.
        part = pixels[start[1] : stop[1] : step[1], start[0] : stop[0] : step[0]]
        grid = np.maximum(1, np.rint((stop - start) / shrink)).astype(int).tolist()
        values = without_padding(part).astype(np.float64)
        values = (values - values.min()) / (np.ptp(values) or 1)
        bounds = slice(int(start[1]), int(stop[1])), slice(int(start[0]), int(stop[0]))
        return cls(_resized(values.astype(np.float32), grid), bounds, pixels.shape)

    @classmethod
    def over(cls, pixels: Array, points: Array, margin: float, side: int) -> Self:
        """The bounding box of `points` and `margin` pixels more, shrunk to `side` if longer."""
        low, high = points.min(axis=0), points.max(axis=0)
        reach = (high - low) / 2 + margin
        zoom = min(1.0, side / (2 * reach.max()))
        return cls.around(pixels, (low + high) / 2, reach, 2 * reach * zoom)

    @property
    def origin(self) -> Floats:
        return np.array([self.bounds[1].start, self.bounds[0].start], np.float64)

    @property
    def extent(self) -> Integers:
        return np.array([span.stop - span.start for span in self.bounds[::-1]])

    @property
    def zoom(self) -> Floats:
        return self.values.shape[::-1] / self.extent

    def from_image(self, points: Array) -> Floats:
        return np.asarray((points - self.origin + 0.5) * self.zoom - 0.5)

    def to_image(self, points: Array) -> Floats:
        return np.asarray((points + 0.5) / self.zoom - 0.5 + self.origin)

    def under(self, points: Array) -> Mask:
        """The window's pixels that hold any of these (x, y) points of the slice."""
        nearest = np.rint(self.from_image(points)).astype(np.intp)
        x, y = nearest[((nearest >= 0) & (nearest < self.values.shape[::-1])).all(axis=1)].T
        mask = np.zeros(self.values.shape, bool)
        mask[y, x] = True
        return mask

    def cover(self, mask: Mask) -> Floats:
        """The share of each of the window's pixels that a mask of the slice covers."""
        part = mask[self.bounds].astype(np.uint8) * 255
        return _resized(part, self.values.shape[::-1]) / 255

    def paste(self, membership: Array) -> Mask:
        """A mask of the slice: where the window's `membership`, interpolated, passes one half."""
        mask = np.zeros(self.image_shape, bool)
        mask[self.bounds] = _resized(membership.astype(np.float32), self.extent.tolist()) > 0.5
        return mask


def _resized(values: Array, size: Sequence[int]) -> Array:
    shrinking = size[0] * size[1] < values.size
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)

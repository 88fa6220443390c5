"""A mask as its file holds it. Only the box about each slice's marks is kept in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.errors import Notice
from casekin_indexing.imaging.geometry import Grid
from casekin_indexing.imaging.region import bounding_box


@dataclass(frozen=True)
class Patch:
    top: int
    left: int
    values: Array

    @classmethod
    def around(cls, plane: Array, top: int = 0, left: int = 0) -> Self | None:
        """The box about a plane's non-zero values, if it has any."""
        rows, columns = bounding_box(np.ascontiguousarray(plane != 0))
        if rows.start == rows.stop:
            return None
        return cls(top + rows.start, left + columns.start, plane[rows, columns].copy())

    @property
    def box(self) -> tuple[slice, slice]:
        height, width = self.values.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def spread(self, shape: tuple[int, ...]) -> Array:
        plane = np.zeros(shape, self.values.dtype)
        plane[self.box] = self.values
        return plane


@dataclass(frozen=True)
class Segment:
    """What a caller may call a region: its number, or its name if it has one."""

    number: str
    name: str = ""


@dataclass(frozen=True)
class Layer:
    """Regions that do not overlap, told apart by their values."""

    patches: Mapping[int, Patch]
    segments: Mapping[float, Segment]


@dataclass(frozen=True, kw_only=True)
class Drawing:
    grid: Grid
    layers: list[Layer]
    shown: bool = False
    """Whether it is known to lie over the picture that Casekin shows."""
    warnings: tuple[Notice, ...] = ()


def marked_where(patches: Mapping[int, Patch], test: Callable[[Array], Mask]) -> dict[int, Patch]:
    """The pixels that pass a test, in order of slice."""
    found = {
        n: Patch.around(test(patch.values), patch.top, patch.left) for n, patch in patches.items()
    }
    return {number: patch for number in sorted(found) if (patch := found[number])}

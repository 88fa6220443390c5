"""Where voxels lie. Patient space is DICOM's, in millimetres: x left, y posterior, z superior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask
from casekin_indexing.errors import CasekinError

Shape: TypeAlias = tuple[int, int, int]
Spacing: TypeAlias = tuple[float, float]

PLANES = ("sagittal", "coronal", "axial")
"""By the patient axis that is normal to each."""

# Grids often meet exactly halfway between voxels, where rounding errors would decide.
_TIE_BREAK = 0.02
_FINEST_MM, _COARSEST_MM = 1e-6, 1e4


@dataclass(frozen=True, kw_only=True, eq=False)
class Grid:
    """Parallel slices, each with its own origin, so that gaps and gantry tilt need no care."""

    shape: Shape
    origins: Floats
    """(slice, 3): the centre of each slice's first pixel."""
    down: Floats
    """The step from one row to the next."""
    across: Floats
    thickness: Floats
    """What each slice stands for along the normal; NaN if unknown."""
    placed: bool = True
    """Whether the file gave positions. If not, only the lengths of the steps mean anything."""
    measured: bool = True
    """Whether those lengths are millimetres."""

    @classmethod
    def regular(cls, shape: Shape, origin: Floats, steps: Floats) -> Self:
        """`steps` has a row for each of slice, row and column."""
        lengths = np.linalg.norm(steps, axis=1)
        usable = np.isfinite(origin).all() and is_spacing(*lengths)
        if not usable or abs(np.linalg.det(steps)) < 0.1 * lengths.prod():
            message = "The header's axes do not span a volume. Export the file again."
            raise CasekinError("invalid_geometry", message)
        normal = unit(np.cross(steps[2], steps[1]))
        return cls(
            shape=shape,
            origins=origin + np.arange(shape[0])[:, None] * steps[0],
            down=steps[1],
            across=steps[2],
            thickness=np.full(shape[0], abs(steps[0] @ normal)),
        )

    @classmethod
    def unplaced(
        cls, shape: Shape, spacing: Spacing | None = None, thickness: float | None = None
    ) -> Self:
        down, across = spacing or (1.0, 1.0)
        return cls(
            shape=shape,
            origins=np.zeros((shape[0], 3)),
            down=np.array([0, down, 0.0]),
            across=np.array([across, 0, 0.0]),
            thickness=np.full(shape[0], thickness or np.nan),
            placed=False,
            measured=spacing is not None,
        )

    @cached_property
    def normal(self) -> Floats:
        return unit(np.cross(self.across, self.down))

    @property
    def normal_axis(self) -> int:
        return nearest_axis(self.normal)

    @cached_property
    def spacing(self) -> Spacing:
        return float(np.linalg.norm(self.down)), float(np.linalg.norm(self.across))

    @cached_property
    def duals(self) -> Floats:
        """Two vectors, whose products with an offset from an origin are its row and column."""
        return np.linalg.inv([self.normal, self.down, self.across]).T[1:]

    def points(self, numbers: Integers, rows: Floats, columns: Floats) -> Floats:
        offsets = rows[..., None] * self.down + columns[..., None] * self.across
        return self.origins[numbers] + offsets

    def bounds(self) -> Floats:
        """The least and the greatest x, y and z of the voxels' centres."""
        rows, columns = np.array([[0.0, 0, 1, 1], [0, 1, 0, 1]])
        numbers = np.arange(self.shape[0])[:, None]
        corners = self.points(numbers, rows * (self.shape[1] - 1), columns * (self.shape[2] - 1))
        return np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])

    def box_about(self, number: int, points: Floats) -> tuple[Integers, Integers] | None:
        """The first row and column of a slice that some points cover, and those past the last."""
        cells = (points - self.origins[number]) @ self.duals.T
        first = np.floor(cells.min(axis=0)).clip(0, self.shape[1:]).astype(int)
        last = np.ceil(cells.max(axis=0) + 1).clip(0, self.shape[1:]).astype(int)
        return (first, last) if (first < last).all() else None

    def slice_at(self, levels: Floats) -> tuple[Integers, Mask]:
        """The slice nearest to each position along the normal, and whether it reaches that far."""
        own = self.origins @ self.normal
        order = own.argsort()
        levels = levels + _TIE_BREAK * self.thickness.min()
        numbers = order[np.searchsorted((own[order[1:]] + own[order[:-1]]) / 2, levels)]
        return numbers, np.abs(levels - own[numbers]) < 0.505 * self.thickness[numbers]

    def locate(
        self, along: Callable[[Floats], Floats]
    ) -> tuple[Integers, Integers, Integers, Mask]:
        """The slice, row and column nearest to some points, and whether each is in the grid.

        The points come as a function that gives their products with a vector, which lets a
        lattice stay a row and a column until they are broadcast.
        """
        numbers, inside = self.slice_at(along(self.normal))
        rows, columns = (
            np.floor(along(dual) - (self.origins @ dual)[numbers] + 0.5 + _TIE_BREAK).astype(int)
            for dual in self.duals
        )
        inside = inside & ((rows >= 0) & (rows < self.shape[1]))
        return numbers, rows, columns, inside & ((columns >= 0) & (columns < self.shape[2]))

    def __str__(self) -> str:
        size = " x ".join(map(str, self.shape[:0:-1] if self.shape[0] == 1 else self.shape[::-1]))
        if not self.placed:
            return f"{size} pixels"
        return f"{size} pixels at {extent(self.bounds())}"


def extent(bounds: Floats) -> str:
    spans = zip("xyz", *bounds, strict=True)
    return ", ".join(f"{axis} {low:.1f} to {high:.1f}" for axis, low, high in spans) + " mm (LPS)"


def unit(vector: Floats) -> Floats:
    return vector / float(np.linalg.norm(vector))


def nearest_axis(vector: Floats) -> int:
    """Rounded first, so that a direction halfway between two axes always takes the same one."""
    return int(np.abs(unit(vector)).round(4).argmax())


def is_spacing(*lengths: float) -> bool:
    return all(_FINEST_MM <= length <= _COARSEST_MM for length in lengths)

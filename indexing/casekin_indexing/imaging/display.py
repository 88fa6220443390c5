"""From a file's rows and columns to the picture that Casekin shows: upright, with square pixels."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from casekin_indexing import limits
from casekin_indexing.arrays import Array, Mask
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.geometry import Grid, Spacing, is_spacing

# The patient directions that point down and right in a sagittal, coronal and axial picture.
_UPRIGHT = (
    ((0, 0, -1), (0, 1, 0)),
    ((0, 0, -1), (1, 0, 0)),
    ((0, 1, 0), (1, 0, 0)),
)


@dataclass(frozen=True, kw_only=True)
class Display:
    transposed: bool
    flipped: tuple[int, ...]
    turned_shape: tuple[int, int]
    shape: tuple[int, int]
    spacing_mm: float | None
    pixel_area_mm2: float | None
    """Of one of the file's own pixels."""

    @classmethod
    def of(cls, grid: Grid, spacing_mm: Spacing | None) -> Self:
        if spacing_mm and not is_spacing(*spacing_mm):
            message = f"Expected a pixel's size in millimetres, above 0, not {spacing_mm}."
            raise CasekinError("invalid_spacing", message)
        transposed, flipped = _turn(grid) if grid.placed else (False, ())
        first, second = (1, 0) if transposed else (0, 1)
        rows, columns = grid.shape[1 + first], grid.shape[1 + second]
        down, across = spacing_mm or (grid.spacing[first], grid.spacing[second])
        finest = min(down, across)
        shape = round(rows * down / finest), round(columns * across / finest)
        what = "pixels in a slice, once they are square"
        limits.require_within(shape[0] * shape[1], limits.MAX_SLICE_PIXELS, what, "Check spacing.")
        measured = grid.measured or spacing_mm is not None
        return cls(
            transposed=transposed,
            flipped=flipped,
            turned_shape=(rows, columns),
            shape=shape,
            # Rounded, because NIfTI holds in 32 bits what DICOM holds in decimals.
            spacing_mm=float(f"{finest:.6g}") if measured else None,
            pixel_area_mm2=down * across if measured else None,
        )

    @property
    def turns(self) -> bool:
        return self.transposed or bool(self.flipped)

    def pixels(self, plane: Array) -> Array:
        turned = self._turned(plane)
        if self.shape == self.turned_shape:
            return turned
        return cv2.resize(turned.astype(np.float32), self.shape[::-1])

    def mask(self, plane: Mask) -> Mask:
        return _nearest(self._turned(plane), self.shape)

    def undo(self, mask: Mask) -> Mask:
        """A mask of the shown picture, on the file's grid. A speck does not vanish on the way."""
        plane = _nearest(mask, self.turned_shape)
        if not plane.any():
            rows, columns = np.nonzero(mask)
            height, width = self.turned_shape
            plane[rows * height // self.shape[0], columns * width // self.shape[1]] = True
        plane = np.flip(plane, self.flipped)
        return np.ascontiguousarray(plane.T if self.transposed else plane)

    def _turned(self, plane: Array) -> Array:
        return np.ascontiguousarray(np.flip(plane.T if self.transposed else plane, self.flipped))


def _turn(grid: Grid) -> tuple[bool, tuple[int, ...]]:
    steps = np.array([grid.down, grid.across]) / np.array(grid.spacing)[:, None]
    agreement = steps @ np.array(_UPRIGHT[grid.normal_axis]).T
    transposed = bool(np.abs(agreement[::-1]).trace() > np.abs(agreement).trace())
    signs = (agreement[::-1] if transposed else agreement).diagonal()
    return transposed, tuple(axis for axis in (0, 1) if signs[axis] < 0)


def _nearest(mask: Mask, shape: tuple[int, int]) -> Mask:
    if mask.shape == shape:
        return mask
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(mask.shape, shape, strict=True)
    )
    return np.asarray(mask[np.ix_(rows, columns)])

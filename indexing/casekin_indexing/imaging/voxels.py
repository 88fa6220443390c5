"""Volumes stored as one run of voxels, as NIfTI and NRRD are, read a slab at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import IO

import numpy as np

from casekin_indexing import limits
from casekin_indexing.arrays import Array, Floats
from casekin_indexing.imaging.drawing import Drawing, Layer, Segment
from casekin_indexing.imaging.geometry import Grid, nearest_axis, unit
from casekin_indexing.imaging.intensity import from_stored
from casekin_indexing.imaging.mask_values import (
    layer_of,
    layer_of_colours,
    patches_of,
    require_few_regions,
)
from casekin_indexing.imaging.source import Format, decoding
from casekin_indexing.imaging.volume import Scan, choose_frame


@dataclass(frozen=True, kw_only=True)
class Voxels:
    kind: Format
    grid: Grid
    """In the file's order, slowest axis first."""
    steps: Floats | None
    """The step in patient space along each of those axes."""
    stream: IO[bytes]
    offset: int
    dtype: np.dtype[np.generic]
    frames: int = 1
    channels: int = 1
    """The values that each voxel has side by side: its colours, or else its frames."""
    coloured: bool = False
    slope: float = 1.0
    intercept: float = 0.0
    hounsfield: bool | None = None
    segments: Mapping[int, Mapping[float, Segment]] = field(default_factory=dict)
    """For each frame, the segments that the header lists."""

    def __post_init__(self) -> None:
        what = "values in a slice"
        slab = prod(self.grid.shape[1:]) * self.channels
        limits.require_within(slab, 4 * limits.MAX_SLICE_PIXELS, what, "Export fewer volumes.")
        limits.require_file_size(self._size)

    def scan(self, frame: int | None) -> Scan:
        chosen = choose_frame(self.frames, frame)
        grid, axis, backwards = self._resliced()

        def read(numbers: Sequence[int]) -> Iterator[Array]:
            stored = [grid.shape[0] - 1 - number for number in numbers] if backwards else numbers
            if axis:
                slabs = self._slabs(chosen, range(self.grid.shape[0]))
                planes = self._across(slabs, axis - 1, stored)
            elif backwards:
                planes = reversed(list(self._slabs(chosen, stored[::-1])))
            else:
                planes = self._slabs(chosen, stored)
            return (
                from_stored(plane, self.slope, self.intercept, self.hounsfield) for plane in planes
            )

        return Scan(grid=grid, read=read, stored_grid=self.grid, hounsfield=self.hounsfield)

    def drawing(self, frame: int | None) -> Drawing:
        """Each frame is a layer of regions, unless the caller picked one frame of 4-D data."""
        frames: Sequence[int] = range(self.frames)
        if frame is not None and self.frames > 1 and not self.segments:
            frames = [choose_frame(self.frames, frame)]
        require_few_regions(len(frames))
        return Drawing(grid=self.grid, layers=[self._layer(one, len(frames)) for one in frames])

    def _layer(self, frame: int, layers: int) -> Layer:
        slabs = self._slabs(frame, range(self.grid.shape[0]))
        if self.coloured:
            return layer_of_colours(slabs)
        if (self.slope, self.intercept) != (1, 0):
            slabs = map(self._labels, slabs)
        if self.segments:
            return Layer(patches_of(slabs), self.segments.get(frame, {}))
        layer = layer_of(patches_of(slabs))
        if layers == 1:
            return layer
        numbered = {v: Segment(f"{frame}:{each.number}") for v, each in layer.segments.items()}
        return replace(layer, segments=numbered)

    def _labels(self, slab: Array) -> Array:
        """A writer that scales labels to fill their type leaves them slightly off whole numbers."""
        values = slab * self.slope + self.intercept
        whole = values.round()
        return np.where(np.abs(values - whole) <= abs(self.slope) * 0.51, whole, values)

    @property
    def _size(self) -> int:
        return prod(self.grid.shape) * max(self.frames, self.channels) * self.dtype.itemsize

    def _slabs(self, frame: int, numbers: Sequence[int]) -> Iterator[Array]:
        count, rows, columns = self.grid.shape
        length = rows * columns * self.channels * self.dtype.itemsize
        first, channel = (frame * count, 0) if self.channels == 1 else (0, frame)
        with decoding(self.kind):
            for number in numbers:
                self.stream.seek(self.offset + (first + number) * length)
                slab = np.frombuffer(self.stream.read(length), self.dtype)
                slab = slab.reshape(rows, columns, self.channels)
                yield slab if self.coloured else slab[..., channel]
            # Damage shows only at the end, where the length and the checksum are known.
            self.stream.seek(self.offset + self._size - 1)
            if not self.stream.read(2):
                raise EOFError

    def _across(self, slabs: Iterator[Array], axis: int, numbers: Sequence[int]) -> Iterator[Array]:
        """Planes that cut through the slabs, gathered a line at a time."""
        shape = (len(numbers), self.grid.shape[0], self.grid.shape[2 - axis])
        planes = np.empty((*shape, self.channels) if self.coloured else shape, self.dtype)
        for row, slab in enumerate(slabs):
            planes[:, row] = slab.swapaxes(0, axis)[list(numbers)]
        return (plane.copy() for plane in planes)

    def _resliced(self) -> tuple[Grid, int, bool]:
        """The grid of slices, the file's axis that numbers them, and whether from its far end."""
        if self.steps is None:
            return self.grid, 0, False
        axis = _slice_axis(self.grid.shape, self.steps)
        row, column = (other for other in range(3) if other != axis)
        shape = (self.grid.shape[axis], self.grid.shape[row], self.grid.shape[column])
        steps, origin = self.steps[[axis, row, column]], self.grid.origins[0]
        normal = np.cross(steps[2], steps[1])
        backwards = bool((steps[0] @ normal) * normal[nearest_axis(normal)] < 0)
        if backwards:
            origin = origin + steps[0] * (shape[0] - 1)
            steps[0] *= -1
        limits.require_readable_shape(*shape)
        return Grid.regular(shape, origin, steps), axis, backwards


def _slice_axis(shape: tuple[int, ...], steps: Floats) -> int:
    """The axis that the scanner stepped along, found without regard to the file's order.

    It is the one whose spacing is unlike the other two's, or else the coarsest. Cubic voxels are
    sliced axially.
    """
    if 1 in shape:
        return shape.index(1)
    lengths = np.linalg.norm(steps, axis=1)
    finest, middle, coarsest = (int(axis) for axis in lengths.argsort())
    if lengths[coarsest] > 1.001 * lengths[middle]:
        return coarsest
    if lengths[middle] > 1.001 * lengths[finest]:
        return finest
    return max(range(3), key=lambda axis: abs(unit(steps[axis])[2]))

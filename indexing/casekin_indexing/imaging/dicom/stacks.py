"""Frames sorted into volumes. A series may hold scouts, several orientations and several phases."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from casekin_indexing.arrays import Floats
from casekin_indexing.imaging.dicom.frames import Frame
from casekin_indexing.imaging.dicom.instance import numbers, text, values
from casekin_indexing.imaging.geometry import PLANES, Grid, is_spacing, nearest_axis, unit

SAME_LEVEL_MM = 0.01

_SAME_DIRECTION = 0.002
_CROSS_SECTIONAL = ("CT", "MR", "PT")


@dataclass(frozen=True)
class Stack:
    frames: list[Frame]
    directions: Floats | None
    """None if the frames have no place in patient space."""

    @cached_property
    def grid(self) -> Grid:
        first = self.frames[0]
        header = first.instance.header
        shape = (len(self.frames), int(header.Rows), int(header.Columns))
        spacing = first.spacing()
        depth = first.length("SpacingBetweenSlices") or first.length("SliceThickness")
        if self.directions is None:
            aspect = numbers(header, "PixelAspectRatio", 2)
            if spacing or aspect is None or not is_spacing(*aspect):
                return Grid.unplaced(shape, spacing, depth)
            return replace(Grid.unplaced(shape, (aspect[0], aspect[1])), measured=False)
        origins = np.array([frame.position() for frame in self.frames])
        gaps = np.abs(np.diff(origins @ unit(np.cross(*self.directions))))
        thickness = np.array([depth or 1.0])
        if len(gaps):  # A slice beside a gap stands for no more than its neighbours do.
            thickness = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
            thickness = thickness.clip(max=4 * np.median(gaps))
        down, across = spacing or (1.0, 1.0)
        return Grid(
            shape=shape,
            origins=origins,
            down=self.directions[1] * down,
            across=self.directions[0] * across,
            thickness=thickness,
            measured=spacing is not None,
        )

    def __str__(self) -> str:
        slices, rows, columns = self.grid.shape
        plane = f" {PLANES[self.grid.normal_axis]}" if self.grid.placed else ""
        return f"{slices}{plane} {'slice' if slices == 1 else 'slices'} of {columns} x {rows}"


def stacks_of(frames: list[Frame]) -> list[Stack]:
    """The longest first. The order owes nothing to the files' names or the order they came in."""
    alike: dict[tuple[Hashable, ...], list[Frame]] = defaultdict(list)
    orientations = _Orientations()
    for frame in sorted(frames, key=Frame.order):
        header = frame.instance.header
        directions = None if frame.position() is None else frame.directions()
        # Radiographs and ultrasound clips in one series are separate pictures, not slices.
        apart = directions is None and text(header, "Modality") not in _CROSS_SECTIONAL
        key = (
            None if directions is None else orientations.number(directions),
            frame.instance if apart else text(header, "SeriesInstanceUID"),
            (header.Rows, header.Columns, tuple(np.round(frame.spacing() or (), 3))),
            is_localiser(frame),
        )
        alike[key].append(frame)
    stacks = []
    for (orientation, *_), members in alike.items():
        if isinstance(orientation, int):
            directions = orientations.known[orientation].reshape(2, 3)
            stacks += [Stack(phase, directions) for phase in _phases(members, directions)]
        else:
            stacks.append(Stack(members, None))
    return sorted(stacks, key=lambda stack: -len(stack.frames))


def is_localiser(frame: Frame) -> bool:
    return "LOCALIZER" in values(frame.instance.header, "ImageType")


def levels_of(positions: Floats, directions: Floats) -> list[int]:
    """Each position's place along the patient axis, where those that coincide share one."""
    normal = unit(np.cross(*directions))
    heights = positions @ normal * np.sign(normal[nearest_axis(normal)])
    order = heights.argsort()
    levels = np.zeros(len(heights), int)
    levels[order[1:]] = (np.diff(heights[order]) > SAME_LEVEL_MM).cumsum()
    return [int(level) for level in levels]


class _Orientations:
    """Scanners round the cosines differently from slice to slice."""

    def __init__(self) -> None:
        self.known = np.empty((0, 6))

    def number(self, directions: Floats) -> int:
        near = np.abs(self.known - directions.ravel()).max(axis=1) < _SAME_DIRECTION
        if near.any():
            return int(near.argmax())
        self.known = np.vstack([self.known, directions.ravel()])
        return len(self.known) - 1


def _phases(frames: list[Frame], directions: Floats) -> list[list[Frame]]:
    """Parallel frames as runs in which no position repeats, each sorted along the normal."""
    levels = levels_of(np.array([frame.position() for frame in frames]), directions)
    repeats = int(np.bincount(levels).max())
    if repeats == 1:
        keys = [0.0] * len(frames)
    else:
        phases = [frame.phases() for frame in frames]
        # A tag that changes from slice to slice separates them too, but not into volumes.
        telling = (
            list(column)
            for column in zip(*phases, strict=True)
            if len(set(zip(column, levels, strict=True))) == len(frames)
            and len(set(column)) <= 2 * repeats
        )
        keys = next(telling, []) or _turns(levels, phases)
    ordered = sorted(range(len(frames)), key=lambda index: (keys[index], levels[index]))
    return [[frames[index] for index in run] for _, run in groupby(ordered, keys.__getitem__)]


def _turns(levels: list[int], phases: list[tuple[float, ...]]) -> list[float]:
    """For each frame, how many came before it at its position."""
    seen: dict[int, int] = defaultdict(int)
    turns = [0.0] * len(levels)
    for index in sorted(range(len(levels)), key=phases.__getitem__):
        turns[index] = seen[levels[index]]
        seen[levels[index]] += 1
    return turns

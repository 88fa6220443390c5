"""A prompt checked against its image and turned into pixels."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from casekin_indexing.arrays import Integers, Mask
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.polygons import fill
from casekin_indexing.imaging.selection import Point, Prompt
from casekin_indexing.limits import require_within

MAX_POINTS = 20_000
MAX_COORDINATE = 1_000_000
MAX_STROKE_PIXELS = 1_000_000


@dataclass(frozen=True)
class Marks:
    """What the user has said about a slice. `inside` and `outside` are rows of (x, y) pixels."""

    box: tuple[slice, slice] | None
    polygon: Mask | None
    inside: Integers
    outside: Integers


def corners(box: tuple[slice, slice]) -> Integers:
    """The (x, y) of a box's first and last pixels."""
    rows, columns = box
    return np.array([(columns.start, rows.start), (columns.stop - 1, rows.stop - 1)])


def read_marks(prompt: Prompt, shape: tuple[int, ...]) -> Marks:
    """Clip the prompt to the image and its box. Where strokes cross, the background wins."""
    _check_coordinates(prompt)
    box = None if prompt.box is None else _box(prompt.box, shape)
    polygon = _polygon(prompt.polygon, shape, box) if prompt.polygon else None
    lines = prompt.strokes if prompt.point is None else (*prompt.strokes, (prompt.point,))
    inside, outside = _trace(lines, shape), _trace(prompt.background_strokes, shape)
    if lines:
        kept = ~np.isin(inside @ (1, shape[1]), outside @ (1, shape[1]))
        if box is not None:
            first, last = corners(box)
            kept &= ((inside >= first) & (inside <= last)).all(axis=1)
        if not kept.any():
            raise contradiction("The point and strokes lie outside the box or on the background")
        inside = inside[kept]
    elif box is None and polygon is None:
        raise CasekinError(
            "empty_prompt", "Nothing marks the region. Give a point, strokes, a box or a polygon."
        )
    return Marks(box, polygon, inside, outside)


def drawn(marks: Marks, shape: tuple[int, ...]) -> Mask:
    """The polygon, or else the box."""
    return confined(np.ones(shape, bool), marks.box) if marks.polygon is None else marks.polygon


def confined(mask: Mask, box: tuple[slice, slice] | None) -> Mask:
    """The part of `mask` that lies in `box`."""
    if box is None:
        return mask
    part = np.zeros(mask.shape, bool)
    part[box] = mask[box]
    return part


def contradiction(what: str) -> CasekinError:
    return CasekinError("contradictory_prompt", f"{what}, so no region fits. Move or remove one.")


def _check_coordinates(prompt: Prompt) -> None:
    strokes = (*prompt.strokes, *prompt.background_strokes)
    if not all(strokes):
        raise CasekinError("empty_prompt", "A stroke has no points. Give it one, or remove it.")
    points = [point for line in (prompt.polygon, *strokes) for point in line]
    require_within(len(points), MAX_POINTS, "points in a prompt", "Send a mask instead.")
    for value in (*(prompt.box or ()), *(prompt.point or ()), *np.ravel(points).tolist()):
        if not abs(value) <= MAX_COORDINATE:
            raise CasekinError(
                "invalid_prompt",
                f"Coordinates are pixels, up to {MAX_COORDINATE:,} either way, but one is {value}.",
            )


def _box(sides: tuple[float, ...], shape: tuple[int, ...]) -> tuple[slice, slice]:
    named = "The box " + ",".join(f"{value:g}" for value in sides)
    x0, y0, x1, y1 = np.ceil(sides).astype(int).tolist()
    if x1 <= x0 or y1 <= y0:
        raise CasekinError(
            "empty_prompt",
            f"{named} holds no pixel. Give x0,y0,x1,y1 in pixels, with x0 < x1 and y0 < y1.",
        )
    if x1 <= 0 or y1 <= 0 or x0 >= shape[1] or y0 >= shape[0]:
        raise _off_image(named, shape)
    return slice(max(y0, 0), min(y1, shape[0])), slice(max(x0, 0), min(x1, shape[1]))


def _polygon(
    vertices: tuple[Point, ...], shape: tuple[int, ...], box: tuple[slice, slice] | None
) -> Mask:
    mask = fill([vertices], shape)
    if not mask.any():
        if (np.max(vertices, axis=0) < 0).any() or (np.min(vertices, axis=0) >= shape[::-1]).any():
            raise _off_image("The polygon", shape)
        raise CasekinError(
            "empty_prompt",
            "The polygon holds no pixel. Give three or more x,y corners around the region.",
        )
    mask = confined(mask, box)
    if not mask.any():
        raise contradiction("The polygon lies outside the box")
    return mask


def _trace(lines: tuple[tuple[Point, ...], ...], shape: tuple[int, ...]) -> Integers:
    """The pixels under `lines`, each of which must touch the image."""
    if not lines:
        return np.empty((0, 2), np.intp)
    canvas = np.zeros(shape, np.uint8)
    size = np.array(shape[::-1])
    for line in lines:
        exact = np.array([line[0], *line], np.float64)  # OpenCV draws nothing for a lone vertex.
        # Just short of the far edge is still in the picture, though it would round to beyond it.
        vertices = np.where(exact < size, np.minimum(np.rint(exact), size - 1), np.rint(exact))
        ends = vertices.astype(int).tolist()
        if not any(cv2.clipLine((0, 0, *size.tolist()), *pair)[0] for pair in pairwise(ends)):
            kind = "point" if len(line) == 1 else "stroke from"
            raise _off_image(f"The {kind} {line[0][0]:g},{line[0][1]:g}", shape)
        cv2.polylines(canvas, [vertices.astype(np.int32)], isClosed=False, color=1)
    marked = cv2.countNonZero(canvas)
    require_within(marked, MAX_STROKE_PIXELS, "pixels under strokes", "Send a mask instead.")
    return np.asarray(cv2.findNonZero(canvas), np.intp).reshape(-1, 2)


def _off_image(named: str, shape: tuple[int, ...]) -> CasekinError:
    return CasekinError(
        "prompt_outside_image",
        f"{named} lies outside the image, which is {shape[1]} pixels wide and {shape[0]} high. "
        "Give x as the column and y as the row, from 0 at the top left.",
    )

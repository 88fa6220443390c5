"""The boundary of a mask, as points. Pixel centres have whole coordinates."""

import cv2
import numpy as np

from casekin_indexing.arrays import Floats, Mask
from casekin_indexing.imaging.region import bounding_box

MAX_RINGS = 500
# A ring passes no nearer than √2 / 4 to a pixel's centre, so this much moves none across it.
_TOLERANCE = 0.35


def trace(mask: Mask) -> Floats:
    """(n, 2): x and y of the outer boundary pixels of the largest piece of a non-empty mask.

    They run clockwise in the picture from the leftmost pixel of the top row. Each touches the
    next, and the last touches the first. Where the piece is one pixel thick, they pass it twice.
    """
    rows, columns = bounding_box(mask)
    piece = mask[rows, columns].astype(np.uint8)
    contours, _ = cv2.findContours(piece, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if len(contours) > 1:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(piece)
        piece = (labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()).astype(np.uint8)
        contours, _ = cv2.findContours(piece, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    clockwise = np.roll(contours[0][::-1, 0], 1, axis=0)
    return np.asarray(clockwise + np.array([columns.start, rows.start]), np.float64)


def perimeter(polygon: Floats) -> float:
    return float(_walk(polygon)[1][-1])


def evenly_spaced(polygon: Floats, count: int) -> Floats:
    """(count, 2): points at equal steps around a closed polygon, from its first corner."""
    closed, travelled = _walk(polygon)
    steps = np.arange(count) * (travelled[-1] / count)
    return np.column_stack([np.interp(steps, travelled, axis) for axis in closed.T])


def rings(mask: Mask) -> list[Floats]:
    """The outlines of a mask's pieces and holes as (n, 2) polygons of x and y, largest first.

    They run between the pixels inside and those outside, so an even-odd fill at pixel centres
    gives the mask back. Of a speckled mask, only the `MAX_RINGS` largest are kept.
    """
    if not mask.any():
        return []
    rows, columns = bounding_box(mask)
    box = mask[rows, columns]
    # Interpolated onto a grid of half steps, the mask's half level falls on the pixels' edges.
    fine = np.zeros((2 * box.shape[0] + 1, 2 * box.shape[1] + 1), np.uint8)
    fine[1::2, 1::2] = box
    tent = np.array([1.0, 2.0, 1.0])
    quarters = cv2.sepFilter2D(fine, -1, tent, tent, borderType=cv2.BORDER_CONSTANT)
    inside = (quarters >= 2).view(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:MAX_RINGS]
    corner = np.array([columns.start, rows.start]) - 0.5
    return [cv2.approxPolyDP(ring, 2 * _TOLERANCE, True)[:, 0] / 2 + corner for ring in largest]


def _walk(polygon: Floats) -> tuple[Floats, Floats]:
    """The corners with the first again at the end, and the distance along the way to each."""
    closed = np.concatenate([polygon, polygon[:1]])
    return closed, np.append(0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T)))

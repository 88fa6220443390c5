"""Prompts such as a person in a hurry would give, drawn at random from a true mask."""

import cv2
import numpy as np
from skimage.graph import route_through_array

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.region import bounding_box
from casekin_indexing.imaging.selection import Point


def loose_box(mask: Mask, rng: np.random.Generator) -> tuple[float, float, float, float]:
    """The bounding box with each side moved by up to 15% of its size outwards or 3% inwards."""
    rows, columns = bounding_box(mask)
    width, height = columns.stop - columns.start, rows.stop - rows.start
    moves = rng.uniform(-0.03, 0.15, 4) * (-width, -height, width, height)
    x0, y0, x1, y1 = np.rint(moves + np.array([columns.start, rows.start, columns.stop, rows.stop]))
    return float(x0), float(y0), float(x1), float(y1)


def click(mask: Mask, rng: np.random.Generator) -> Point:
    """One of the half of the region's pixels that lie furthest from its edge."""
    depth = _depth(mask)
    row, column = rng.choice(np.argwhere(depth >= np.median(depth[mask])))
    return float(column), float(row)


def stroke(mask: Mask, rng: np.random.Generator) -> tuple[Point, ...]:
    """A shaky line along the middle of the region, which stops a tenth short of each end."""
    bounds = bounding_box(mask)
    depth = _depth(mask)[bounds]
    cost = 1 / (depth + 0.1) ** 2
    end = np.unravel_index(depth.argmax(), depth.shape)
    inner = np.argwhere(depth >= depth.max() / 4)
    for _ in range(
        2
    ):  # The furthest pixel from anywhere is one end; the furthest from it, the other.
        start, end = end, inner[np.linalg.norm(inner - end, axis=1).argmax()]
    path = np.array(route_through_array(cost, start, end)[0])
    kept = path[(np.linspace(0.1, 0.9, 12) * len(path)).astype(int)]
    shaken = kept + rng.uniform(-0.3, 0.3, kept.shape) * depth[tuple(kept.T)][:, None]
    return tuple((float(x + bounds[1].start), float(y + bounds[0].start)) for y, x in shaken)


def _depth(mask: Mask) -> Array:
    padded = np.pad(mask, 1).view(np.uint8)
    return cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]

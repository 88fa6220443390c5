"""Prompts such as a person in a hurry would give, drawn at random from a true mask."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from skimage.graph import route_through_array

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.batches.items import BatchOptions, Item
from casekin_indexing.batches.local import local_items
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.region import bounding_box
from casekin_indexing.imaging.selection import Point


@dataclass(frozen=True)
class Condition:
    """Manifest rows whose `column` has one of `values`."""

    column: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """From text such as `fold=4,5`."""
        column, values = text.split("=", 1)
        return cls(column, tuple(values.split(",")))

    def holds(self, item: Item) -> bool:
        row = {"id": item.id, "label": item.label, "patient": item.patient, **item.metadata}
        return str(row.get(self.column)) in self.values


def manifest_lesions(
    manifest: Path, where: Condition | None = None
) -> Iterator[tuple[Item, Lesion, np.random.Generator]]:
    """Each lesion with a generator of its own, so that a filter doesn't change its prompts."""
    rows = [
        row for row in local_items(manifest, BatchOptions()) if not where or where.holds(row[0])
    ]
    if not rows:
        raise SystemExit(f"No row of {manifest} matches. Check the column's name and its values.")
    for item, image, mask in rows:
        for lesion in read_lesions(image, mask, item.selection):
            seed = zlib.crc32(f"{item.id or item.name}/{lesion.name}".encode())
            yield item, lesion, np.random.default_rng(seed)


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
    # The furthest pixel from anywhere is one end, and the furthest from that is the other.
    for _ in range(2):
        start, end = end, inner[np.linalg.norm(inner - end, axis=1).argmax()]
    path = np.array(route_through_array(cost, start, end)[0])
    kept = path[(np.linspace(0.1, 0.9, 12) * len(path)).astype(int)]
    shaken = kept + rng.uniform(-0.3, 0.3, kept.shape) * depth[tuple(kept.T)][:, None]
    return tuple((float(x + bounds[1].start), float(y + bounds[0].start)) for y, x in shaken)


def _depth(mask: Mask) -> Array:
    padded = np.pad(mask, 1).view(np.uint8)
    return cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]

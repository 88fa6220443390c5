"""A bounding box cut into equal tiles, whatever its size in pixels."""

import numpy as np

from casekin_indexing.arrays import Floats, Mask


def coverage(box: Mask, tiles: int) -> Floats:
    """(tiles, tiles): the exact share of each tile that the region covers."""
    down, across = (_overlaps(pixels, tiles) for pixels in box.shape)
    # These sums are whole numbers, which float32 holds exactly.
    covered = down @ box.astype(np.float32) @ across.T
    return covered.astype(np.float64) / box.size


def _overlaps(pixels: int, tiles: int) -> Floats:
    """(tile, pixel): their common length, on an axis that is `pixels * tiles` long."""
    tile = np.arange(tiles, dtype=np.float32)[:, None] * pixels
    pixel = np.arange(pixels, dtype=np.float32) * tiles
    common: Floats = np.minimum(tile + pixels, pixel + tiles) - np.maximum(tile, pixel)
    return np.maximum(common, 0)

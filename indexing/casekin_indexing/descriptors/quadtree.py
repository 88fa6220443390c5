"""A region's bounding box as a quad-tree.

A tree is an array of colours in level order, with room for every possible node: the root is 0 and
the children of `v` are `4v + 1` to `4v + 4`, in the order of `QUADRANTS`.
"""

import numpy as np

from casekin_indexing.arrays import Integers, Mask
from casekin_indexing.descriptors.tiles import coverage

WHITE, BLACK, INNER, ABSENT = range(4)
COLOURS = ("white", "black", "inner")
QUADRANTS = ("NW", "NE", "SW", "SE")
# Just under 95%, so that rounding does not decide a tile of exactly that share.
_PURE = 0.95 - 1e-9


def quadtree(box: Mask, depth: int) -> Integers:
    """The region is black. A tile is a leaf if it is 95% one colour, or `depth` levels down."""
    # Interleaving the bits of row and column puts each node's tiles side by side.
    bits = np.arange(2 * depth).reshape(2, depth).T.ravel()
    tiles = coverage(box, 2**depth).reshape((2,) * 2 * depth).transpose(bits)
    levels = []
    present = np.ones(1, bool)
    for level in range(depth + 1):
        share = tiles.reshape(4**level, -1).mean(axis=1)
        split = present & (np.maximum(share, 1 - share) < _PURE) & (level < depth)
        leaf = np.where(share >= 0.5, BLACK, WHITE)
        levels.append(np.where(split, INNER, np.where(present, leaf, ABSENT)))
        present = split.repeat(4)
    return np.concatenate(levels, dtype=np.uint8, casting="unsafe")


def route(node: int) -> list[str]:
    """The quadrants that lead from the root to a node."""
    return [*route((node - 1) // 4), QUADRANTS[(node - 1) % 4]] if node else []


def colours_below(trees: Integers, tree: Integers, node: Integers, path: Integers) -> Integers:
    """The colour that lies under `node` of `tree` where node `path` lies under the root.

    The three are broadcast together.
    """
    # Level d begins at node (4ᵈ - 1) / 3.
    levels = np.log2(3 * path + 1).astype(np.int64) // 2
    below = node * 4**levels + path
    size = trees.shape[1]
    return np.where(below < size, trees[tree, np.minimum(below, size - 1)], ABSENT)

"""Fuzzy connectedness: each pixel joins the seed to which it has the strongest path."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.segmentation.lattice import affinities
from casekin_indexing.imaging.segmentation.marks import Marks
from casekin_indexing.imaging.segmentation.seeds import Seeds


def fuzzy_connectedness(pixels: Array, marks: Marks) -> Mask:
    seeds = Seeds.place(pixels, marks, side=96)
    links = affinities(seeds.window.values)
    joined = joins_inside(links, seeds.inside.ravel(), seeds.outside.ravel())
    return seeds.window.paste(joined.reshape(seeds.inside.shape))


def joins_inside(links: sparse.csr_array, inside: Mask, outside: Mask) -> Mask:
    """The nodes whose strongest path leads to `inside`; a path is as strong as its weakest link.

    Taking links from the strongest down, and never one that would join two seeds, builds the
    maximum spanning forest, which holds a strongest path for every node. Links are in (0, 1].
    """
    costs = links.copy()
    costs.data = 1 / costs.data
    # A root tied to every seed, more cheaply than any link, turns that forest into one tree.
    root = sparse.csr_array((inside | outside)[None] * 0.5)
    graph = sparse.block_array([[costs, root.T], [root, None]], format="csr")
    forest = csgraph.minimum_spanning_tree(graph)[:-1, :-1]
    _, trees = csgraph.connected_components(forest, directed=False)
    return np.isin(trees, trees[inside])

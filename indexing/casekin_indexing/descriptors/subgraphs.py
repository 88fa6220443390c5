"""How often each frequent subgraph occurs in a region's quad-tree (Elsayed et al., method 2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.descriptors.quadtree import (
    ABSENT,
    COLOURS,
    INNER,
    colours_below,
    quadtree,
    route,
)
from casekin_indexing.descriptors.subtree_mining import ROOT, frequent_subtrees
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class Subgraphs(Descriptor):
    """The number of nodes of each colour, then of each mined pattern.

    They ignore position, and the width and height of the bounding box.
    """

    aspect = "shape"
    sample_size = 300

    depth: Annotated[int, Ge(1), Le(6)] = 5
    support: Annotated[float, Ge(0), Le(1)] = 0.2
    edges: Annotated[int, Ge(1), Le(6)] = 5
    patterns: Annotated[int, Ge(1), Le(4096)] = 1024

    def fit(self, sample: Sequence[Region]) -> Vocabulary:
        trees = np.stack([self._tree(region) for region in sample])
        mined = frequent_subtrees(
            trees, support=self.support, edges=self.edges, limit=self.patterns
        )
        # Repeating its root brings every pattern to one size, and changes none.
        padded = [[*pattern[1:], *[ROOT] * (self.edges + 1 - len(pattern))] for pattern in mined]
        nodes = np.array(padded, np.int64).reshape(-1, self.edges, 2)
        return {"paths": nodes[..., 0].copy(), "colours": nodes[..., 1].astype(np.uint8)}

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        tree = self._tree(region)
        inner = np.flatnonzero(tree == INNER)
        paths, which = np.unique(vocabulary["paths"], return_inverse=True)
        found = colours_below(tree[None], np.zeros_like(inner), inner, paths[:, None])
        occurs = (found[which] == vocabulary["colours"][..., None]).all(axis=1)
        singles = np.bincount(tree, minlength=ABSENT)[:ABSENT]
        return np.concatenate([singles, occurs.sum(axis=1)], dtype=np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        names = [f"{colour} tiles" for colour in COLOURS]
        for paths, colours in zip(vocabulary["paths"], vocabulary["colours"], strict=True):
            nodes = zip(paths, colours, strict=True)
            parts = [f"{'.'.join(route(path))} {COLOURS[colour]}" for path, colour in nodes if path]
            names.append(f"tiles with {', '.join(parts)}")
        return names

    def _tree(self, region: Region) -> Integers:
        return quadtree(region.mask[region.bounds], self.depth)

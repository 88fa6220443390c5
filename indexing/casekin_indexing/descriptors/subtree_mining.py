"""Weighted frequent subgraphs of quad-trees, by pattern growth as in gSpan.

A connected subgraph of a tree is a tree, and the edges under a node all differ in label. So a
pattern is a set of (path from its root, colour), and listing them in level order is a canonical
form: growing a pattern only past its last node reaches each once, with no test for isomorphism.
"""

import heapq
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

import numpy as np

from casekin_indexing.arrays import Integers
from casekin_indexing.descriptors.quadtree import ABSENT, BLACK, INNER, WHITE, colours_below

Pattern: TypeAlias = tuple[tuple[int, int], ...]
"""Each node's path and colour. The first is always `ROOT`."""

ROOT = (0, INNER)


def frequent_subtrees(trees: Integers, *, support: float, edges: int, limit: int) -> list[Pattern]:
    """The `limit` best patterns of 1 to `edges` edges whose weighted support reaches `support`.

    Weighted support is the share of the trees that hold a pattern, times the mean weight of its
    nodes. A node's weight is how often its colour occurs, over how often the commonest does.
    """
    counts = np.bincount(trees.ravel(), minlength=ABSENT)[:ABSENT].tolist()
    heaviest = max(counts)
    tree, node = np.nonzero(trees == INNER)
    colours = cache(lambda path: colours_below(trees, tree, node, path))
    kept: list[tuple[float, int, Pattern]] = []  # A heap, with the worst on top.

    def grow(pattern: Pattern, places: Integers, weight: int) -> None:
        for path in _extensions(pattern):
            found = colours(path)[places]
            for colour in (WHITE, BLACK, INNER):
                remaining = places[found == colour]
                if not len(remaining):
                    continue
                holders = 1 + int(np.count_nonzero(np.diff(tree[remaining])))
                grown, total = (*pattern, (path, colour)), weight + counts[colour]
                score = holders * total / (len(trees) * heaviest * len(grown))
                if score >= support:
                    push = heapq.heappush if len(kept) < limit else heapq.heappushpop
                    push(kept, (score, -len(grown), grown))
                # The mean weight can rise as a pattern grows, so it is pruned by the most that it
                # could reach: the same holders, and every further node of the commonest colour.
                room = edges + 1 - len(grown)
                hope = holders * (total + room * heaviest) / (len(trees) * heaviest * (edges + 1))
                if room and hope >= (kept[0][0] if len(kept) == limit else support):
                    grow(grown, remaining, total)

    grow((ROOT,), np.arange(len(tree)), counts[INNER])
    return [pattern for *_, pattern in sorted(kept, reverse=True)]


def _extensions(pattern: Pattern) -> Iterator[int]:
    """The children of the pattern's inner nodes that come after its last node."""
    for path, colour in pattern:
        if colour == INNER:
            yield from range(max(4 * path, pattern[-1][0]) + 1, 4 * path + 5)

from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.descriptors.quadtree import ABSENT, BLACK, INNER, WHITE, quadtree
from casekin_indexing.descriptors.subgraphs import Subgraphs
from casekin_indexing.descriptors.subtree_mining import frequent_subtrees
from tests.support.shapes import blob, described, disk, region_of, small_masks


def every_subtree(tree, edges):
    """Count the connected sets among all sets of nodes, each renumbered from its own root."""
    found = Counter()
    for size in range(2, edges + 2):
        for nodes in combinations(np.flatnonzero(tree != ABSENT).tolist(), size):
            paths = {nodes[0]: 0}
            for node in nodes[1:]:
                parent, quadrant = divmod(node - 1, 4)
                if parent not in paths:
                    break
                paths[node] = 4 * paths[parent] + quadrant + 1
            else:
                found[tuple((paths[node], int(tree[node])) for node in nodes)] += 1
    return found


def weighted_supports(trees, edges):
    colours = Counter(trees[trees != ABSENT].tolist())
    holders = Counter(pattern for tree in trees for pattern in every_subtree(tree, edges))
    return {
        pattern: float(
            Fraction(count, len(trees))
            * Fraction(sum(colours[colour] for _, colour in pattern), len(pattern))
            / max(colours.values())
        )
        for pattern, count in holders.items()
    }


def test_a_quadtree_splits_only_mixed_tiles():
    box = np.array([[1, 1, 0, 0], [1, 1, 0, 0], [0, 1, 1, 1], [0, 0, 1, 1]], bool)
    tree = quadtree(box, 2).tolist()
    assert tree[:5] == [INNER, BLACK, WHITE, INNER, BLACK]
    assert tree[5:] == [ABSENT] * 8 + [WHITE, BLACK, WHITE, WHITE] + [ABSENT] * 4


@pytest.mark.parametrize(("white", "root"), [(5, BLACK), (6, INNER), (94, INNER), (95, WHITE)])
def test_a_tile_is_a_leaf_at_95_percent_of_one_colour(white, root):
    assert quadtree(np.arange(100).reshape(10, 10) >= white, 3)[0] == root


@given(
    st.lists(small_masks, min_size=1, max_size=4),
    st.sampled_from([0, 0.3, 0.6]),
    st.sampled_from([1, 20, 5000]),
)
def test_the_miner_agrees_with_brute_force(masks, support, limit):
    trees = np.stack([quadtree(mask, 2) for mask in masks])
    scores = weighted_supports(trees, 3)
    frequent = [pattern for pattern in scores if scores[pattern] >= support]
    best = sorted(frequent, key=lambda p: (scores[p], -len(p), p), reverse=True)[:limit]
    assert frequent_subtrees(trees, support=support, edges=3, limit=limit) == best


def test_values_count_each_patterns_occurrences():
    descriptor = Subgraphs(depth=3, edges=2, support=0)
    vocabulary = descriptor.fit([region_of(disk(20)), region_of(blob())])
    region = region_of(blob(turn=1))
    tree = quadtree(region.mask[region.bounds], 3)
    counts = every_subtree(tree, 2)
    expected = [np.sum(tree == colour) for colour in (WHITE, BLACK, INNER)]
    for paths, colours in zip(vocabulary["paths"], vocabulary["colours"], strict=True):
        expected.append(counts[tuple(sorted({(0, INNER), *zip(paths, colours, strict=True)}))])
    assert max(expected[3:]) > 1
    assert descriptor.describe(region, vocabulary).tolist() == expected


def test_patterns_are_named_by_their_quadrants():
    vocabulary = {"paths": np.array([[2, 11, 0]]), "colours": np.array([[INNER, BLACK, INNER]])}
    assert Subgraphs().feature_names(vocabulary)[-1] == "tiles with NE inner, NE.SW black"


def test_the_width_and_height_of_the_box_are_ignored():
    vocabulary = Subgraphs().fit([region_of(blob()), region_of(disk(30))])
    stretched = blob().repeat(3, axis=1).repeat(2, axis=0)
    expected = described(Subgraphs(), blob(), vocabulary)
    assert np.array_equal(described(Subgraphs(), stretched, vocabulary), expected)

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from casekin_indexing.imaging.segmentation.normalised_cuts import cut


def cost(links, side):
    across = links[side][:, ~side].sum()
    return across / links[side].sum() + across / links[~side].sum()


@given(seed=st.integers(0, 10_000), size=st.integers(3, 7))
def test_finds_the_least_of_all_cuts_of_two_noisy_clusters(seed, size):
    rng = np.random.default_rng(seed)
    cluster = np.array([True, *rng.permutation(np.arange(8) < size - 1), False])
    links = np.triu(rng.random((10, 10)) * 0.3 + 0.5 * (cluster == cluster[:, None]), 1)
    links += links.T
    sides = (np.array([True, *rest, False]) for rest in product([False, True], repeat=8))

    found = cut(sparse.csr_array(links), np.arange(10) == 0, np.arange(10) == 9)

    assert np.array_equal(found, min(sides, key=lambda side: cost(links, side)))


def test_prefers_a_balanced_cut_to_the_weakest_link():
    weights = np.ones(299)
    weights[[1, 139]] = 0.2, 0.4
    chain = sparse.diags_array([weights, weights], offsets=[1, -1]).tocsr()
    nodes = np.arange(300)
    assert np.array_equal(cut(chain, nodes == 0, nodes == 299), nodes < 140)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.image import extract_patches_2d

from casekin_indexing.descriptors.patches import cut_patches, lattice, surroundings
from tests.support.shapes import small_masks
from tests.support.textures import noise


def test_patches_are_those_of_scikit_learn():
    image = noise((12, 15))
    patches = cut_patches(image, *np.nonzero(np.ones((8, 11))), 5)
    np.testing.assert_array_equal(patches.T, extract_patches_2d(image, (5, 5)).reshape(-1, 25))


@pytest.mark.parametrize("margin", [0, 2, 30])
def test_the_edge_repeats_beyond_the_border(margin):
    image = noise((12, 15))
    expected = np.pad(image, margin, "edge")[1 : 4 + 2 * margin, 9 : 15 + 2 * margin]
    np.testing.assert_array_equal(surroundings(image, np.s_[1:4, 9:15], margin), expected)


@given(small_masks, st.integers(1, 4), st.integers(1, 50))
def test_a_lattice_is_inside_the_mask_never_empty_and_within_budget(mask, stride, budget):
    rows, columns = lattice(mask, stride, budget)
    assert 1 <= len(rows) <= budget
    assert mask[rows, columns].all()


def test_a_large_region_is_sampled_evenly():
    rows, columns = lattice(np.ones((300, 300), bool), 1, 1200)
    counts = np.histogram2d(rows, columns, bins=2, range=[(0, 300)] * 2)[0]
    np.testing.assert_allclose(counts, 300, rtol=0.1)

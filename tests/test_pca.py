import numpy as np
import pytest
from sklearn.decomposition import PCA

from casekin_indexing.pca import principal_components


@pytest.mark.parametrize("shape", [(200, 12), (15, 300)], ids=["tall", "wide"])
def test_components_are_those_of_scikit_learn(shape):
    rows = np.random.default_rng(0).normal(7, np.linspace(1, 5, shape[1]), shape)
    ours, theirs = principal_components(rows, 6), PCA(6, svd_solver="full").fit(rows)
    np.testing.assert_allclose(ours.project(rows), theirs.transform(rows), atol=2e-3)
    np.testing.assert_allclose(ours.variances, theirs.transform(rows).var(axis=0), rtol=1e-4)


@pytest.mark.parametrize("width", [5, 50])
def test_there_are_no_more_components_than_the_rows_span(width):
    random = np.random.default_rng(0)
    rows = random.normal(size=(20, 2)) @ random.normal(size=(2, width))
    assert principal_components(rows, 10).axes.shape == (width, 2)


@pytest.mark.parametrize("count", [1, 9])
def test_rows_that_do_not_vary_project_to_zero(count):
    components = principal_components(np.full((count, 4), 0.1), 3)
    assert components.project(np.ones((1, 4))).tolist() == [[0]]

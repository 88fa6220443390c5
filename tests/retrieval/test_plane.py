import numpy as np
from scipy.spatial.distance import pdist

from casekin_indexing.retrieval.metric import Space
from casekin_indexing.retrieval.plane import fit_plane


class Plain(Space):
    def project(self, features):
        return features[0]


def test_cases_that_lie_in_a_plane_keep_their_distances():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(50, 2)) @ random.normal(size=(2, 9)) + 4
    positions = fit_plane(Plain(), list(vectors[:8])).positions(Plain(), vectors)
    np.testing.assert_allclose(pdist(positions), pdist(vectors), atol=1e-6)


def test_one_landmark_puts_everything_at_the_origin():
    assert not fit_plane(Plain(), [np.ones(3)]).positions(Plain(), np.eye(3)).any()

import numpy as np
from scipy.linalg import fractional_matrix_power
from sklearn.cluster import KMeans
from sklearn.feature_extraction.image import extract_patches_2d

from casekin_indexing.descriptors.visual_words import learn_words, nearest_words
from tests.support.textures import noise


def test_words_are_k_means_of_normalised_and_whitened_patches():
    patches = extract_patches_2d(noise((50, 50)) / 200, (5, 5)).reshape(-1, 25)
    columns = np.ascontiguousarray(patches.T)
    table = learn_words(columns, 12, np.random.default_rng(0))

    white = patches - patches.mean(axis=1, keepdims=True, dtype=np.float64)
    white /= np.sqrt(white.var(axis=1, keepdims=True) + 0.01)
    white -= white.mean(axis=0)
    white = white @ fractional_matrix_power(np.cov(white.T, bias=True) + 0.01 * np.eye(25), -0.5)
    start = white[np.random.default_rng(0).permutation(len(white))[:12]]
    expected = KMeans(12, init=start, n_init=1, max_iter=10, tol=0).fit(white).predict(white)
    assert np.mean(nearest_words(columns, table) == expected) > 0.98

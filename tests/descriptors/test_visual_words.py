import numpy as np
from scipy.linalg import fractional_matrix_power
from sklearn.cluster import KMeans
from sklearn.feature_extraction.image import extract_patches_2d

from casekin_indexing.descriptors import visual_words
from casekin_indexing.descriptors.visual_words import learn_words, nearest_words
from tests.support.textures import noise


def test_words_are_k_means_of_normalised_and_whitened_patches(monkeypatch):
    # Rounds of k-means magnify a single rounded tie, so here words are matched in floating point.
    monkeypatch.setattr(visual_words, "best_rows", lambda table, points: (table @ points).argmax(0))
    patches = extract_patches_2d(noise((50, 50)) / 200, (5, 5)).reshape(-1, 25)
    columns = np.ascontiguousarray(patches.T)
    table = learn_words(columns, 12, np.random.default_rng(0))

    white = patches - patches.mean(axis=1, keepdims=True, dtype=np.float64)
    white /= np.sqrt(white.var(axis=1, keepdims=True) + 0.03)
    white -= white.mean(axis=0)
    white = white @ fractional_matrix_power(np.cov(white.T, bias=True) + 0.05 * np.eye(25), -0.5)
    start = white[np.random.default_rng(0).permutation(len(white))[:12]]
    expected = KMeans(12, init=start, n_init=1, max_iter=15, tol=0).fit(white).predict(white)
    assert np.mean(nearest_words(columns, table) == expected) > 0.999

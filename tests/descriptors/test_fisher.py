import numpy as np
import pytest
from skimage.feature import fisher_vector
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.mixture import GaussianMixture

from casekin_indexing.descriptors.fisher import FisherVector
from casekin_indexing.descriptors.mixture import Mixture
from casekin_indexing.imaging.region import Region
from tests.support.textures import noise, textured


def test_each_band_of_intensity_is_scikit_images_fisher_vector():
    descriptor = FisherVector(components=5, dimensions=6, bands=4, patch=5, dilation=0, stride=1)
    vocabulary = descriptor.fit([textured()])
    pixels, mask = noise((30, 34), seed=3), np.zeros((30, 34), bool)
    mask[2:-2, 2:-2] = True
    ours = descriptor.describe(Region(pixels=pixels, mask=mask), vocabulary).reshape(4, 2, -1)

    mixture = GaussianMixture(5, covariance_type="diag")
    mixture.weights_, mixture.means_ = vocabulary["weights"], vocabulary["means"]
    mixture.covariances_ = vocabulary["variances"]
    mixture.precisions_cholesky_ = vocabulary["variances"] ** -0.5
    patches = extract_patches_2d((pixels - pixels.min()) / np.ptp(pixels), (5, 5)).reshape(-1, 25)
    points = patches[np.argsort(patches[:, 12])] @ vocabulary["axes"] - vocabulary["centre"].T
    for band, members in zip(ours, np.split(points.astype(np.float64), 4), strict=True):
        # scikit-image starts with the weights' gradients, and negates those of the deviations.
        theirs = fisher_vector(members, mixture)[5:].reshape(2, -1) * [[1], [-1]]
        np.testing.assert_allclose(band * np.abs(band), theirs / np.abs(theirs).sum(), atol=1e-5)


@pytest.mark.parametrize(("distance", "is_seen"), [(9, True), (14, False)])
def test_the_surroundings_count_as_far_as_the_dilation_reaches(distance, is_seen):
    descriptor = FisherVector(components=4, dimensions=6, patch=3, dilation=10, stride=1)
    region = textured()
    vocabulary = descriptor.fit([region])
    pixels = region.pixels.copy()
    pixels[46, region.bounds[1].stop + distance] = 150
    changed = descriptor.describe(Region(pixels=pixels, mask=region.mask), vocabulary)
    assert (changed != descriptor.describe(region, vocabulary)).any() == is_seen


def test_a_mixture_recovers_the_gaussians_that_made_its_points():
    random = np.random.default_rng(0)
    points = np.vstack(
        [random.normal((-4, 1), (1, 0.5), (3000, 2)), random.normal(3, 2, (1000, 2))]
    )
    mixture = Mixture.fit(np.ascontiguousarray(points.T, np.float32), 2, random)
    order = np.argsort(mixture.means[:, 0])
    np.testing.assert_allclose(mixture.weights[order], [0.75, 0.25], atol=0.01)
    np.testing.assert_allclose(mixture.means[order], [[-4, 1], [3, 3]], atol=0.2)
    np.testing.assert_allclose(mixture.variances[order], [[1, 0.25], [4, 4]], rtol=0.15)

"""The bag of words and the Fisher vector, against scikit-learn and scikit-image.

A peer uses the vocabulary that Casekin fitted, in float32, and takes the same patches.
Steps that it has no call for, such as Nyúl's standardisation and the margin strip, are Casekin's
own and are timed on both sides.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import fisher_vector
from sklearn.cluster import DBSCAN, KMeans
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.mixture import GaussianMixture

from benchmarks.timing import Row, race
from casekin_indexing.arrays import Floats, Integers, Mask
from casekin_indexing.descriptors.descriptor import Vocabulary
from casekin_indexing.descriptors.fisher import FisherVector
from casekin_indexing.descriptors.margin import unroll_margin
from casekin_indexing.descriptors.mixture import Mixture
from casekin_indexing.descriptors.patches import lattice, surroundings
from casekin_indexing.descriptors.region_bow import RegionBagOfWords
from casekin_indexing.descriptors.visual_words import VARIANCE_FLOOR
from casekin_indexing.imaging import nyul
from casekin_indexing.imaging.region import Region


def bag_of_words(regions: Sequence[Region]) -> Row:
    bag = RegionBagOfWords()
    vocabulary = bag.fit(regions)
    scale = nyul.StandardScale(vocabulary["median"], vocabulary["window"])
    inner_words, outer_words = (_k_means(vocabulary[f"{of}_words"]) for of in ("region", "margin"))
    half = bag.patch // 2
    starts = bag.region_words + bag.margin_words * np.arange(5)
    twins = np.append(_twins(inner_words), starts[:, None] + _twins(outer_words))

    def words(image: Floats, corners: Mask, k_means: KMeans) -> tuple[Integers, Integers]:
        """The row and the word of each patch."""
        rows, columns = lattice(corners, bag.stride)
        every = extract_patches_2d(image, (bag.patch, bag.patch)).reshape(-1, bag.patch**2)
        patches = every[rows * corners.shape[1] + columns]
        patches -= patches.mean(axis=1, keepdims=True)
        patches /= np.sqrt((patches**2).mean(axis=1, keepdims=True) + VARIANCE_FLOOR)
        return rows, k_means.predict(patches)

    def peer(region: Region) -> Floats:
        marks, margin = nyul.landmarks(region.pixels), unroll_margin(region, bag.reach)
        box = surroundings(region.pixels, region.bounds, half)
        strip = np.pad(margin.strip, ((half, half), (0, 0)), "wrap")
        box, strip = (scale.apply(image, marks, region.calibrated) for image in (box, strip))
        _, inner = words(box, region.mask[region.bounds], inner_words)
        rows, outer = words(strip, np.ones(np.subtract(strip.shape, 2 * half), bool), outer_words)
        parts = outer, *(outer[margin.quadrants[rows] == quadrant] for quadrant in range(4))
        shares = [np.bincount(part, minlength=bag.margin_words) / len(outer) for part in parts]
        first = np.bincount(inner, minlength=bag.region_words) / len(inner)
        return np.asarray(np.sqrt(np.concatenate([first, *shares])), np.float32)

    return race(
        "Region bag of words",
        "scikit-learn patches and KMeans.predict",
        regions,
        lambda region: bag.describe(region, vocabulary),
        peer,
        tolerance=0.1,  # Rounding may send a patch that lies between two words to the other one.
        comparable=lambda values: np.sqrt(np.bincount(twins, values**2)),
    )


def fisher(regions: Sequence[Region]) -> Row:
    """From a region's pixels to its vector."""
    descriptor = FisherVector()
    vocabulary = descriptor.fit(regions)
    mixture, half = _mixture(vocabulary), descriptor.patch // 2

    def peer(region: Region) -> Floats:
        image, mask = descriptor.augmented(region)
        rows, columns = lattice(mask, descriptor.stride)
        order = np.argsort(np.rint(image[rows + half, columns + half] * 2**20), kind="stable")
        patches = sliding_window_view(image, (descriptor.patch,) * 2)[rows[order], columns[order]]
        points = patches.reshape(len(order), -1) @ vocabulary["axes"] - vocabulary["centre"].T
        return _encoded(points, mixture, descriptor.bands)

    return race(
        "Fisher vector, from pixels",
        "NumPy patches and skimage.feature.fisher_vector",
        regions,
        lambda region: descriptor.describe(region, vocabulary),
        peer,
        tolerance=0.01,
    )


def fisher_encoding(regions: Sequence[Region]) -> Row:
    """From reduced patches to the vector, which is the only step that scikit-image has."""
    descriptor = FisherVector()
    vocabulary = descriptor.fit(regions)
    ours = Mixture(vocabulary["weights"], vocabulary["means"], vocabulary["variances"])
    theirs = _mixture(vocabulary)
    points = [descriptor.points(region, vocabulary) for region in regions]
    return race(
        "Fisher vector, encoding alone",
        "skimage.feature.fisher_vector",
        [(each, each.T.copy()) for each in points],  # Each side gets its own layout.
        lambda layouts: ours.fisher_vectors(layouts[0], descriptor.bands).ravel(),
        lambda layouts: _encoded(layouts[1], theirs, descriptor.bands),
        tolerance=0.01,
    )


def _encoded(points: Floats, mixture: GaussianMixture, bands: int) -> Floats:
    vectors = []
    for band in np.split(points, np.arange(1, bands) * len(points) // bands):
        # Casekin has no gradient by the weights, and the opposite sign for the deviations.
        by_means, by_deviations = np.split(fisher_vector(band, mixture)[mixture.n_components :], 2)
        gradients = np.concatenate([by_means, -by_deviations])
        roots = np.sign(gradients) * np.sqrt(np.abs(gradients))
        vectors.append(roots / np.linalg.norm(roots))
    return np.concatenate(vectors)


def _k_means(table: Floats) -> KMeans:
    """Centres whose nearest to a normalised patch is the word that `table` scores highest.

    Such a patch sums to zero, so moving a centre along (1, ..., 1) adds a constant to its squared
    distance, which stands in for the table's last column. The peer is thus spared the whitening.
    """
    weights, bias = table[:, :-1].astype(np.float64), table[:, -1]
    weights -= weights.mean(axis=1, keepdims=True)
    extra = -2 * bias - (weights**2).sum(axis=1)
    centres = (weights + np.sqrt((extra - extra.min()) / weights.shape[1])[:, None]).astype("f4")
    # It predicts only once it has been fitted, to anything of this shape.
    filler = np.random.default_rng(0).random(centres.shape, np.float32)
    k_means = KMeans(len(centres), init=filler, n_init=1, max_iter=1).fit(filler)
    k_means.cluster_centers_ = centres
    return k_means


def _twins(k_means: KMeans) -> Integers:
    """A number shared by words that are all but the same. Flat images give many of them."""
    groups: Integers = DBSCAN(eps=0.05, min_samples=1).fit_predict(k_means.cluster_centers_)
    return groups


def _mixture(vocabulary: Vocabulary) -> GaussianMixture:
    mixture = GaussianMixture(len(vocabulary["weights"]), covariance_type="diag")
    mixture.weights_, mixture.means_, mixture.covariances_ = (
        vocabulary[name].astype(np.float32) for name in ("weights", "means", "variances")
    )
    mixture.precisions_cholesky_ = mixture.covariances_**-0.5
    return mixture

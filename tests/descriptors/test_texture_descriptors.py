"""What holds for every descriptor of intensities."""

from dataclasses import replace

import numpy as np
import pytest

from casekin_indexing.descriptors.autocovariance import Autocovariance
from casekin_indexing.descriptors.circles import ConcentricCircles
from casekin_indexing.descriptors.fisher import FisherVector
from casekin_indexing.descriptors.gabor import Gabor
from casekin_indexing.descriptors.glcm import Cooccurrence
from casekin_indexing.descriptors.multilevel import Multilevel
from casekin_indexing.descriptors.oval_fisher import OvalFisher
from casekin_indexing.descriptors.region_bow import RegionBagOfWords
from casekin_indexing.descriptors.wavelet import Wavelet
from casekin_indexing.storage.model_files import dump, load
from tests.support.textures import awkward_regions, textured, transformed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DESCRIPTORS = [
    RegionBagOfWords(region_words=20, margin_words=8),
    FisherVector(components=4, dimensions=6, bands=3, dilation=8, stride=3),
    OvalFisher(components=4, dimensions=6, bands=3, dilation=8, stride=3),
    Cooccurrence(),
    Wavelet(),
    Gabor(),
    Autocovariance(),
    Multilevel(),
    ConcentricCircles(density=True),
]
AWKWARD = awkward_regions()


@pytest.fixture(scope="module", params=DESCRIPTORS, ids=lambda each: type(each).__name__)
def fitted(request):
    return request.param, request.param.fit([textured(1, seed=1), textured(3, seed=2)])


def gap(fitted, first, second):
    descriptor, vocabulary = fitted
    a, b = (descriptor.describe(region, vocabulary) for region in (first, second))
    return np.linalg.norm(a - b) / np.linalg.norm(a)


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_region_is_described_even_if_it_is_all_there_is_to_fit(fitted, name):
    descriptor, usual = fitted
    region, ordinary = AWKWARD[name], textured()
    for vocabulary in (usual, descriptor.fit([region])):
        values, others = (descriptor.describe(each, vocabulary) for each in (region, ordinary))
        assert values.dtype == np.float32
        assert values.shape == others.shape
        assert np.isfinite(values).all() and np.isfinite(others).all()


def test_brightness_and_contrast_make_no_difference(fitted):
    region = textured()
    assert gap(fitted, region, replace(region, pixels=region.pixels * 16 - 300)) < 0.01


def test_position_makes_no_difference(fitted):
    moved = transformed(textured(), lambda array: np.roll(array, (3, -5), axis=(0, 1)))
    assert gap(fitted, textured(), moved) < 0.01


def test_a_different_texture_makes_a_difference(fitted):
    assert gap(fitted, textured(grain=0.6), textured(grain=4)) > 0.02


def test_a_second_fit_gives_the_same_values_after_being_stored(fitted):
    descriptor, vocabulary = fitted
    again = load(dump(descriptor.fit([textured(1, seed=1), textured(3, seed=2)])))
    np.testing.assert_array_equal(
        descriptor.describe(textured(), again), descriptor.describe(textured(), vocabulary)
    )


def test_names_match_the_values_one_to_one(fitted):
    descriptor, vocabulary = fitted
    names = descriptor.feature_names(vocabulary)
    assert names is None or len(set(names)) == len(descriptor.describe(textured(), vocabulary))


def test_the_region_is_left_as_it_was(fitted):
    descriptor, vocabulary = fitted
    region = textured()
    descriptor.describe(region, vocabulary)
    np.testing.assert_array_equal(region.pixels, textured().pixels)
    np.testing.assert_array_equal(region.mask, textured().mask)

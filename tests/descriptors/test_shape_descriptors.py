"""What all the shape descriptors promise."""

import numpy as np
import pytest

from casekin_indexing.descriptors.art import AngularRadialTransform
from casekin_indexing.descriptors.css import CurvatureScaleSpace
from casekin_indexing.descriptors.hough import HoughSignature
from casekin_indexing.descriptors.spokes import Spokes
from casekin_indexing.descriptors.subgraphs import Subgraphs
from casekin_indexing.descriptors.zernike import Zernike
from tests.support.shapes import AWKWARD, blob, described, moved, region_of

pytestmark = pytest.mark.parametrize(
    "descriptor",
    [
        AngularRadialTransform(),
        CurvatureScaleSpace(),
        HoughSignature(),
        Spokes(),
        Subgraphs(edges=3),
        Zernike(),
    ],
    ids=lambda descriptor: type(descriptor).__name__,
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_region_gives_finite_named_values(descriptor, name):
    vocabulary = descriptor.fit([region_of(AWKWARD[name])])
    for mask in AWKWARD[name], blob():
        values = described(descriptor, mask, vocabulary)
        assert values.dtype == np.float32
        assert values.shape == (len(descriptor.feature_names(vocabulary)),)
        assert np.isfinite(values).all()


def test_position_is_ignored(descriptor):
    vocabulary = descriptor.fit([region_of(blob())])
    expected = described(descriptor, blob(), vocabulary)
    assert described(descriptor, moved(blob()), vocabulary) == pytest.approx(expected, abs=1e-6)

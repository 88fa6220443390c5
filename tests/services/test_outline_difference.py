import io

import numpy as np
import pytest
from PIL import Image

from casekin_indexing.services.outline_difference import outline_difference
from tests.support.shapes import AWKWARD, arch, blob, enlarged, moved


def panels(first, second):
    """The left and right pictures, without the legend."""
    picture = np.array(Image.open(io.BytesIO(outline_difference(first, second))), int)
    return np.hsplit(picture[:-72], 2)


def warm(panel):
    return panel[..., 0] > panel[..., 2] + 60


@pytest.mark.parametrize("factor", [1, 8])
def test_only_the_notched_stretch_is_coloured_on_both_outlines(factor):
    notched = arch(60, 100)
    notched[:45, 140:165] = False
    for panel in panels(enlarged(arch(60, 100), factor), enlarged(notched, factor)):
        y, x = np.nonzero(warm(panel))
        assert len(x) > 20
        assert x.min() > 0.55 * panel.shape[1]
        assert y.max() < 0.65 * panel.shape[0]


def test_the_same_shape_elsewhere_is_drawn_alike_and_not_coloured():
    left, right = panels(blob(), moved(blob()))
    assert np.array_equal(left, right)
    assert left.std() > 5
    assert not warm(left).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_region_is_drawn(name):
    left, right = panels(AWKWARD[name], blob())
    assert warm(left).any() or warm(right).any()

import numpy as np
import pytest

from casekin_indexing.descriptors.multilevel import Multilevel
from tests.support.textures import noise, whole


def named(pixels):
    values = Multilevel().describe(whole(pixels), {})
    return dict(zip(Multilevel().feature_names({}), values, strict=True))


def test_there_are_53_global_212_local_and_225_pixel_features():
    names = list(named(noise()))
    assert len(names) == 490
    assert sum("whole picture" in name for name in names) == 53
    assert sum("thumbnail" in name for name in names) == 225


def test_a_step_is_found_in_its_own_quarters_with_its_direction():
    values = named(np.indices((100, 100))[1] >= 80)
    assert values["share of edges brightening to 0° in the whole picture"] == pytest.approx(0.01)
    assert values["share of edges brightening to 0° in the lower right"] == pytest.approx(0.02)
    assert values["share of pixels off edges in the upper left"] == 1
    # One pair in each row's 99 spans all 16 levels.
    assert values["contrast at 0° in the whole picture"] == pytest.approx(15**2 / 99)
    assert values["contrast at 90° in the whole picture"] == 0
    assert values["energy at 0° in the lower left"] == 1
    assert values["thumbnail at x 11, y 3"] == pytest.approx(0, abs=1e-5)
    assert values["thumbnail at x 12, y 3"] == pytest.approx(1)


def test_edge_directions_run_anticlockwise():
    values = named(np.indices((100, 100))[0] < 30)
    assert values["share of edges brightening to 90° in the whole picture"] == pytest.approx(0.01)


def test_size_makes_no_difference():
    picture = noise((100, 100))
    small, large = named(picture), named(np.kron(picture, np.ones((2, 2))))
    assert large == pytest.approx(small, abs=1e-3)

from dataclasses import replace

import numpy as np
import pytest

from casekin_indexing.descriptors.circles import ConcentricCircles
from casekin_indexing.errors import CasekinError
from tests.support.shapes import blob, described, disk, polar, region_of

STEPS = np.arange(1, 9) / 8
WITH_VALUES = ConcentricCircles(circles=2, values=("choline", "lactate"))


def measured(**values):
    return replace(region_of(disk(3)), values=values)


def test_a_disk_fills_every_circle():
    of_region, of_circle = described(ConcentricCircles(circles=8), disk(80)).reshape(2, 8)
    np.testing.assert_allclose(of_region, STEPS**2, atol=0.015)
    np.testing.assert_array_equal(of_circle[:-1], 1)


def test_a_ring_leaves_the_inner_circles_empty():
    ring = disk(80) & (polar(80)[0] > 40)
    of_region, of_circle = described(ConcentricCircles(circles=8), ring).reshape(2, 8)
    covered = np.maximum(STEPS**2 - 0.25, 0)
    np.testing.assert_allclose(of_region, covered / 0.75, atol=0.02)
    np.testing.assert_allclose(of_circle, covered / STEPS**2, atol=0.02)


def test_density_weighs_pixels_by_their_brightness():
    cone = replace(region_of(disk(80)), pixels=np.maximum(80 - polar(80)[0], 0).astype(np.float32))
    of_region = ConcentricCircles(circles=8, density=True).describe(cone, {})[:8]
    np.testing.assert_allclose(of_region, 3 * STEPS**2 - 2 * STEPS**3, atol=0.015)


@pytest.mark.parametrize("other", [blob(80, turn=1), blob(140)], ids=["turned", "larger"])
def test_rotation_and_size_make_no_difference(other):
    circles = ConcentricCircles()
    np.testing.assert_allclose(described(circles, other), described(circles, blob(80)), atol=0.02)


@pytest.mark.parametrize("missing", [{}, {"choline": np.nan}, {"choline": 1e300}])
def test_the_training_median_stands_for_a_missing_value(missing):
    sample = [measured(choline=1), measured(choline=2), measured(choline=9), measured(lactate=4)]
    values = WITH_VALUES.describe(measured(lactate=0.5, **missing), WITH_VALUES.fit(sample))
    assert values[-2:].tolist() == [2, 0.5]


def test_a_value_that_no_training_case_had_does_not_count():
    vocabulary = WITH_VALUES.fit([measured(choline=1)])
    assert WITH_VALUES.describe(measured(choline=3, lactate=7), vocabulary)[-2:].tolist() == [3, 0]


def test_a_misspelt_value_is_refused_with_the_names_there_are():
    with pytest.raises(CasekinError, match="'lactate'") as refusal:
        WITH_VALUES.fit([measured(choline=1, lactat=2)] * 50)
    assert refusal.value.choices == ("choline", "lactat")


def test_only_values_need_a_fit():
    assert not ConcentricCircles().sample_size and not ConcentricCircles().reads_values
    assert WITH_VALUES.sample_size and WITH_VALUES.reads_values

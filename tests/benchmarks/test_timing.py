import numpy as np
import pytest

from benchmarks.timing import race

INPUTS = [np.array([3.0, 4.0]), np.array([30.0, 40.0])]


def test_a_race_reports_the_largest_relative_difference():
    row = race("Copy", "peer", INPUTS, np.copy, lambda v: v + np.array([0, 0.5]), tolerance=0.2)
    assert row.difference == pytest.approx(0.1)


@pytest.mark.parametrize("peer", [np.negative, lambda v: v * np.nan])
def test_outputs_that_disagree_are_not_timed(peer):
    with pytest.raises(ValueError, match="not doing the same work"):
        race("Copy", "peer", INPUTS, np.copy, peer, tolerance=0.2)

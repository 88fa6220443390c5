from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin_indexing.retrieval.warping import (
    Packed,
    lower_bounds,
    sketches,
    warped_distances,
    warping_path,
)

series = st.lists(st.integers(-50, 50), min_size=1, max_size=40).map(np.float32)
bands = st.sampled_from([0.0, 0.1, 0.25, 1.0])


def reference(a, b, band):
    """The paper's recurrence, cell by cell."""
    n, m = len(a), len(b)
    allowed = Fraction(round(2 * band * (n * m)), 2 * n * m)
    total = {(-1, -1): 0.0}
    for i, j in np.ndindex(n, m):
        if Fraction(max(i * m - (j + 1) * n, j * n - (i + 1) * m), n * m) < allowed:
            before = [total.get(cell, np.inf) for cell in ((i - 1, j - 1), (i - 1, j), (i, j - 1))]
            total[i, j] = abs(float(a[i] - b[j])) + min(before)
    return total[n - 1, m - 1] / (n + m)


def distances(query, cases, band, limit=np.inf):
    everyone = np.arange(len(cases))
    return warped_distances(Packed.of([query]), Packed.of(cases), everyone, band, limit)[0]


@given(series, st.lists(series, min_size=1, max_size=5), bands)
def test_distances_match_the_plain_recurrence(query, cases, band):
    expected = [reference(query, case, band) for case in cases]
    assert distances(query, cases, band) == pytest.approx(expected)


def test_several_blocks_of_mixed_lengths_match_the_plain_recurrence():
    rng = np.random.default_rng(0)
    query, *cases = (rng.normal(size=n).astype(np.float32) for n in [37, *rng.integers(1, 70, 70)])
    expected = [reference(query, case, 0.1) for case in cases]
    assert distances(query, cases, 0.1) == pytest.approx(expected, rel=1e-5)


def test_a_shift_is_free_within_the_band_and_not_beyond():
    pulses = np.eye(20, dtype=np.float32)
    assert distances(pulses[5], pulses[[7, 8]], 0.1) == pytest.approx([0, 2 / 40])


@given(series, series, bands)
def test_the_distance_is_symmetric(a, b, band):
    assert distances(a, [b], band) == distances(b, [a], band)


@given(series, st.lists(series, min_size=1, max_size=20), bands)
def test_lower_bounds_never_exceed_distances(query, cases, band):
    # Sorted series have narrow envelopes, which bring the bounds close.
    query, cases = np.sort(query), [np.sort(case) for case in cases]
    packed, sketch = Packed.of(cases), sketches(Packed.of([query]), band)[0]
    bounds = lower_bounds(sketch, len(query), sketches(packed, band), np.diff(packed.starts))
    assert (bounds <= distances(query, cases, band) + 1e-4).all()


def test_the_bound_of_two_level_series_is_their_distance():
    query, case = (sketches(Packed.of([np.full(n, v)]), 0.1) for n, v in ((30, 1), (50, 9)))
    assert lower_bounds(query[0], 30, case, np.array([50])) == pytest.approx([50 * 8 / 80])


def test_only_distances_over_the_limit_are_abandoned():
    query, case = np.zeros(64), np.append(np.ones(8), np.zeros(56))
    assert distances(query, [case], 0.1, limit=8 / 128) == 8 / 128
    assert distances(query, [case], 0.1, limit=7 / 128) == np.inf


@given(series, series, bands)
def test_the_path_is_unbroken_and_costs_the_distance(a, b, band):
    path = warping_path(a, b, band)
    assert path[[0, -1]].tolist() == [[0, 0], [len(a) - 1, len(b) - 1]]
    assert all(step in ([0, 1], [1, 0], [1, 1]) for step in np.diff(path, axis=0).tolist())
    cost = np.abs(a[path[:, 0]] - b[path[:, 1]]).sum() / (len(a) + len(b))
    assert cost == pytest.approx(reference(a, b, band))

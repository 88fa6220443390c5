from decimal import Decimal
from math import factorial

import numpy as np
import pytest
from hypothesis import given

from casekin_indexing.descriptors.zernike import Zernike, moment_indices, zernike_moments
from tests.support.shapes import blob, described, enlarged, moved, small_masks


def radial(p, q, r):
    """The paper's sum of factorials, in whatever kind of number `r` holds."""
    return sum(
        (-1) ** s
        * (
            factorial(p - s)
            // (factorial(s) * factorial((p + q) // 2 - s) * factorial((p - q) // 2 - s))
        )
        * r ** (p - 2 * s)
        for s in range((p - q) // 2 + 1)
    )


def integrated(box, indices, number=float):
    """Each moment's integral, by a Gauss rule in every pixel that is exact for its degree."""
    nodes, weights = np.polynomial.legendre.leggauss(max(indices)[0] // 2 + 1)
    pixel = np.sqrt(2) / max(box.shape)
    rows, columns = np.nonzero(box)
    y = (rows + (1 - box.shape[0]) / 2)[:, None, None] + nodes[:, None] / 2
    x = (columns + (1 - box.shape[1]) / 2)[:, None, None] + nodes / 2
    z = (x + 1j * y) * pixel
    area = np.outer(weights, weights) * pixel**2 / 4
    r = np.vectorize(number)(np.abs(z))
    return [
        (p + 1)
        / np.pi
        * np.sum(radial(p, q, r).astype(float) * np.exp(-1j * q * np.angle(z)) * area)
        for p, q in indices
    ]


@given(small_masks)
def test_moments_match_direct_integration(mask):
    assert zernike_moments(mask, 8) == pytest.approx(integrated(mask, moment_indices(8)), abs=1e-12)


@pytest.mark.parametrize("order", [20, 40])
def test_the_highest_orders_are_exact_to_rounding(order):
    box = np.array([[1, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 0]], bool)
    highest = moment_indices(order)[-(order // 2 + 1) :]
    expected = integrated(box, highest, Decimal)
    assert zernike_moments(box, order)[-len(highest) :] == pytest.approx(expected, abs=1e-12)


def test_a_square_fills_two_over_pi_of_the_disk():
    z00, z11, z20, z22 = described(Zernike(order=2), np.ones((5, 5), bool))
    assert (z00, z11, z20, z22) == pytest.approx((2 / np.pi, 0, 2 / np.pi, 0), abs=1e-7)


@pytest.mark.parametrize("change", [moved, np.rot90, np.fliplr, lambda mask: enlarged(mask, 3)])
def test_magnitudes_ignore_position_quarter_turns_mirroring_and_size(change):
    expected = described(Zernike(), blob())
    assert len(expected) == 121
    assert described(Zernike(), change(blob())) == pytest.approx(expected, abs=1e-7)

"""Exact Zernike moments of a region (Elsayed et al., method 3).

The paper reaches them through geometric moments, whose sums cancel more digits with every order.
Here the same integrals go through another basis. A Zernike polynomial equals its interpolant on a
grid of Gauss nodes, and the integrals of the interpolating polynomials over pixels separate into
rows and columns. So the moments are three small matrix products, exact to rounding at any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from numpy.polynomial import legendre

from casekin_indexing.arrays import Array, Floats, Mask
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class Zernike(Descriptor):
    """The moments' magnitudes. They ignore position, size, quarter turns and mirroring."""

    aspect = "shape"

    order: Annotated[int, Ge(0), Le(40)] = 20

    def prepare(self) -> None:
        _tables(self.order)

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        magnitudes: Floats = np.abs(zernike_moments(region.mask[region.bounds], self.order))
        return magnitudes.astype(np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        return [f"Zernike moment ({p}, {q})" for p, q in moment_indices(self.order)]


def moment_indices(order: int) -> list[tuple[int, int]]:
    """Each order p with each of its repetitions q ≥ 0."""
    return [(p, q) for p in range(order + 1) for q in range(p % 2, p + 1, 2)]


def zernike_moments(box: Mask, order: int) -> Array:
    """The complex moments, by `moment_indices`, with each pixel taken as a filled square.

    `box` is centred in a square whose corners lie on the unit circle. x runs along its rows and y
    down its columns.
    """
    antiderivatives, at_nodes = _tables(order)
    side = max(box.shape)
    down, across = (
        np.diff(_chebyshev((2 * np.arange(n + 1) - n) / side, order + 1), axis=0) @ antiderivatives
        for n in box.shape
    )
    weights = down.T @ box.astype(np.float64) @ across
    moments: Array = (weights.ravel() @ at_nodes).view(np.complex128)
    return moments


def _chebyshev(x: Floats, degree: int) -> Floats:
    """(point, degree + 1), in a tenth of the time of NumPy's recurrence."""
    values: Floats = np.cos(np.arccos(x)[:, None] * np.arange(degree + 1))
    return values


@lru_cache(maxsize=4)
def _tables(order: int) -> tuple[Floats, Floats]:
    """What depends on the order alone, for the square [-1, 1]².

    The first is (Chebyshev coefficient, node): the antiderivative of the polynomial that is 1 at
    that node and 0 at the others. The second is (node of the grid, real and imaginary part of each
    moment): the moment's integrand there.
    """
    from scipy.special import eval_jacobi

    nodes, _ = legendre.leggauss(order + 1)
    antiderivatives = np.polynomial.chebyshev.chebint(np.linalg.inv(_chebyshev(nodes, order)))
    z = (nodes + 1j * nodes[:, None]).reshape(-1, 1) / np.sqrt(2)
    p, q = np.transpose(moment_indices(order))
    conjugates = eval_jacobi((p - q) // 2, 0, q, 2 * np.abs(z) ** 2 - 1) * z.conj() ** q
    # Shrinking the square into the disk halves its area.
    return antiderivatives, ((p + 1) / (2 * np.pi) * conjugates).view(np.float64)

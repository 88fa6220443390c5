"""The distance that goes with the `css` descriptor: its peaks are aligned, then paired."""

from dataclasses import dataclass
from typing import ClassVar

import numba
import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask, Rows
from casekin_indexing.retrieval.growing import GrowingArray
from casekin_indexing.retrieval.linear import joined
from casekin_indexing.retrieval.metric import Features, Metric, Space, Training
from casekin_indexing.retrieval.scanner import Scanner

# The layout of `css`: circularity, eccentricity, the peaks' heights (highest first), their places.
_PEAKS = 10
_HEIGHTS, _PLACES, _WIDTH = 2, 2 + _PEAKS, 2 + 2 * _PEAKS
_WEIGHTS = (0.3, 0.4)
# Peaks may pair if they are within this share of the perimeter.
_NEAR = 0.1
# A peak at least this high, against the highest, may be its counterpart in another outline.
_RIVAL = 0.8


class PeakScanner(Scanner):
    """A full scan: the distance obeys no triangle inequality to prune by."""

    def __init__(self) -> None:
        self._cases = GrowingArray(_matrix([]))
        _distances(self._cases.rows, self._cases.rows)  # Compiled now, not in a user's search.

    def add(self, vectors: Rows) -> None:
        self._cases.extend(_matrix(vectors))

    def nearest(
        self, query: Floats, k: int, admitted: Mask, emphasis: float | None = None
    ) -> tuple[Integers, Floats]:
        positions = np.flatnonzero(admitted)
        distances = _distances(_matrix(query), self._cases.rows[positions])[0]
        order = np.argsort(distances, kind="stable")[:k]
        return positions[order], distances[order]


@dataclass(frozen=True, kw_only=True)
class PeakSpace(Space):
    def project(self, features: Features) -> Floats:
        return joined(features)

    def scanner(self) -> PeakScanner:
        return PeakScanner()

    def distances(self, queries: Rows, placed: Rows, emphasis: float | None = None) -> Floats:
        found: Floats = _distances(_matrix(queries), _matrix(placed))
        return found


@dataclass(frozen=True, kw_only=True)
class PeakMatching(Metric):
    """It is symmetric, and ignores where an outline starts and which way it runs."""

    space: ClassVar[type[Space]] = PeakSpace
    only_descriptor: ClassVar[str | None] = "css"

    def fit(self, training: Training) -> PeakSpace:
        return PeakSpace()


def _matrix(rows: Rows) -> Floats:
    return np.array(rows, np.float32, order="C").reshape(-1, _WIDTH)


@numba.njit(cache=True, nogil=True)
def _distances(queries: Floats, cases: Floats) -> Floats:
    found = np.empty((len(queries), len(cases)), np.float32)
    for q, a in enumerate(queries):
        for c, b in enumerate(cases):
            cost = min(_aligned(a, b), _aligned(b, a))
            for i, weight in enumerate(_WEIGHTS):
                cost += weight * abs(a[i] - b[i]) / max(abs(a[i]), abs(b[i]), 1e-6)
            found[q, c] = cost
    return found


@numba.njit(cache=True, nogil=True)
def _aligned(a: Floats, b: Floats) -> float:
    """The least cost of pairing, with a's highest peak laid on each of b's highest, both ways."""
    least = np.inf
    for j in range(_PEAKS):
        if j and b[_HEIGHTS + j] <= _RIVAL * b[_HEIGHTS]:
            break
        for direction in (1, -1):
            least = min(least, _paired(a, b, b[_PLACES + j] - direction * a[_PLACES], direction))
    return least


@numba.njit(cache=True, nogil=True)
def _paired(a: Floats, b: Floats, shift: float, direction: int) -> float:
    """Each of a's peaks in turn takes the nearest of b's. A peak left single costs its height."""
    cost, taken = 0.0, 0
    for i in range(_PEAKS):
        if a[_HEIGHTS + i] == 0:
            break
        partner, nearest = -1, np.inf
        for j in range(_PEAKS):
            if b[_HEIGHTS + j] == 0:
                break
            apart = direction * a[_PLACES + i] + shift - b[_PLACES + j]
            apart -= np.rint(apart)
            square = apart**2 + (a[_HEIGHTS + i] - b[_HEIGHTS + j]) ** 2
            if abs(apart) <= _NEAR and square < nearest and not taken >> j & 1:
                partner, nearest = j, square
        if partner < 0:
            cost += a[_HEIGHTS + i]
        else:
            cost += np.sqrt(nearest)
            taken |= 1 << partner
    for j in range(_PEAKS):
        if not taken >> j & 1:
            cost += b[_HEIGHTS + j]
    return cost

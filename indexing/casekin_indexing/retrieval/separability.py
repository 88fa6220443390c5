"""Measures of how well features tell labels apart. Higher is better.

The last three are from Fukunaga, "Introduction to statistical pattern recognition", 1990.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from casekin_indexing.arrays import Floats, Integers

# Added to the variances of standard scores, so that repeated or constant features do no harm.
_RIDGE = 1e-6


@dataclass(frozen=True)
class Separability:
    """Some cases of two labels or more. Each method takes their (case, feature) values."""

    labels: Integers
    groups: Integers

    def accuracy(self, rows: Floats) -> float:
        """The share of cases whose nearest case from another patient has the same label."""
        distances = rows @ (-2 * rows.T)
        distances += np.einsum("ij,ij->i", rows, rows)
        distances.put(self._same_patient, np.inf)
        return float(np.mean(self.labels[distances.argmin(axis=1)] == self.labels))

    def bhattacharyya(self, rows: Floats) -> float:
        """The mean distance between Gaussians fitted to a label and to all the rest."""
        count, size = rows.shape
        squares = np.einsum("ni,nj->nij", rows, rows, dtype=np.float64).reshape(count, -1)
        sides = np.stack([self._members, 1 - self._members])
        sides /= sides.sum(axis=2, keepdims=True)
        means = sides @ rows
        spreads = (sides @ squares).reshape(2, -1, size, size) + _RIDGE * np.eye(size)
        spreads -= means[..., None] * means[..., None, :]
        pooled, gap = spreads.mean(axis=0), (means[0] - means[1])[..., None]
        apart = (gap * np.linalg.solve(pooled, gap)).sum(axis=(1, 2)) / 8
        unlike = (np.linalg.slogdet(pooled)[1] - np.linalg.slogdet(spreads)[1].mean(axis=0)) / 2
        return float(np.mean(apart + unlike))

    def j1(self, rows: Floats) -> float:
        total, within = self.scatters(rows)
        return float(np.trace(np.linalg.solve(within, total)))

    def j4(self, rows: Floats) -> float:
        total, within = self.scatters(rows)
        return float(np.trace(total) / np.trace(within))

    def scatters(self, rows: Floats) -> tuple[Floats, Floats]:
        """The covariance of all the cases, and that about their own labels' means."""
        centred = rows - rows.mean(axis=0, dtype=np.float64)
        means = self._members @ centred / self._members.sum(axis=1, keepdims=True)
        offsets = centred - self._members.T @ means
        within = offsets.T @ offsets / len(rows) + _RIDGE * np.eye(rows.shape[1])
        return centred.T @ centred / len(rows), within

    @cached_property
    def _members(self) -> Floats:
        return np.equal.outer(np.unique(self.labels), self.labels).astype(np.float64)

    @cached_property
    def _same_patient(self) -> Integers:
        return np.flatnonzero(np.equal.outer(self.groups, self.groups))

"""Descriptors of any length and unit, shortened and brought to one scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask
from casekin_indexing.pca import principal_components
from casekin_indexing.retrieval.metric import Features


@dataclass(frozen=True)
class Fused:
    """Cases as points. Over the sample, each descriptor has mean 0 and total variance 1."""

    coordinates: Floats
    """(case, coordinate): each descriptor's leading components, end to end."""
    squares: Floats
    """(case, descriptor): squared lengths, which count the components left out too."""
    owners: Integers
    """The descriptor that each coordinate comes from."""

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, rows: Integers | Mask) -> "Fused":
        return Fused(self.coordinates[rows], self.squares[rows], self.owners)

    def distances(self, others: "Fused", weights: Floats) -> Floats:
        """(case, other): the weighted sum of each descriptor's squared distance.

        What the components leave out of two cases is taken to be unrelated. Ignoring it instead
        would draw every unusual case towards the mean.
        """
        weights = weights.astype(np.float32)
        squares: Floats = (self.coordinates * (-2 * weights[self.owners])) @ others.coordinates.T
        squares += (self.squares @ weights)[:, None]
        squares += others.squares @ weights
        return squares

    @staticmethod
    def joined(batches: Sequence["Fused"]) -> "Fused":
        return Fused(
            np.concatenate([batch.coordinates for batch in batches]),
            np.concatenate([batch.squares for batch in batches]),
            batches[0].owners,
        )


@dataclass(frozen=True)
class Basis:
    """One descriptor's mean, its root mean square distance from that, and its axes."""

    mean: Floats
    spread: float
    axes: Floats


def fit_basis(rows: Floats, dimensions: int) -> Basis:
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    # Cases that do not vary say nothing of the scale, so their own length stands in.
    spread = np.linalg.norm(rows - mean) / len(rows) ** 0.5 or np.linalg.norm(mean) or 1
    return Basis(mean, float(spread), leading_axes(rows, dimensions))


def fuse(bases: Sequence[Basis], features: Features) -> Fused:
    parts, squares = [], []
    for basis, rows in zip(bases, features, strict=True):
        centred = (np.asarray(rows, np.float32) - basis.mean) / basis.spread
        parts.append(centred @ basis.axes)
        squares.append(np.einsum("ij,ij->i", centred, centred))
    owners = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    return Fused(np.concatenate(parts, axis=1), np.column_stack(squares), owners)


def leading_axes(rows: Floats, count: int) -> Floats:
    """(feature, axis): orthonormal principal axes, and random ones where the rows span too few.

    The random axes tell apart later cases that differ in ways that a few first cases did not.
    """
    width = rows.shape[1]
    axes = principal_components(rows, count).axes
    axes = axes[:, axes.any(axis=0)]
    if missing := min(count, width) - axes.shape[1]:
        spare = np.random.default_rng(0).standard_normal((width, missing), np.float32)
        spare, _ = np.linalg.qr(spare - axes @ (axes.T @ spare))
        axes = np.column_stack([axes, spare])
    return axes

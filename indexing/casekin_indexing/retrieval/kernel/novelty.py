"""Whether a query varies in ways that the collection does not.

A case's surprise is the part of its squared length that lies off the directions in which the
collection varies. Its limit is set on patients who were left out when those were found.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.kernel.fusion import Fused

MIN_PATIENTS = 10
_FOLDS = 5
_QUANTILE = 0.98
_FAINT = 0.007
"""A direction with this share of a descriptor's variance is half familiar."""


@dataclass(frozen=True)
class Directions:
    """One descriptor's directions, each shortened by how faint it is."""

    descriptor: int
    axes: Floats

    def surprise(self, cases: Fused) -> Floats:
        along = cases.coordinates[:, cases.owners == self.descriptor] @ self.axes
        rest: Floats = cases.squares[:, self.descriptor] - (along**2).sum(axis=1)
        return rest


@dataclass(frozen=True)
class Novelty:
    judges: tuple[Directions, ...]
    usual: Floats
    """Each judge's median surprise."""
    limit: float

    def unfamiliar(self, slices: Fused) -> bool:
        ratios = _surprises(self.judges, slices) / self.usual
        return bool(np.median(ratios.mean(axis=1)) > self.limit)


def fit_novelties(sample: Fused, groups: Integers, aspects: Sequence[str]) -> tuple[Novelty, ...]:
    """One for each aspect, since a foreign image may look usual in all but one of them.

    There are none where the patients are too few to show how much they differ.
    """
    patients, numbers = np.unique(groups, return_inverse=True)
    if len(patients) < MIN_PATIENTS:
        return ()
    # An odd outline does not make an image foreign, so shape judges only where it is alone.
    judging = sorted(set(aspects) - {"shape"} or set(aspects))
    return tuple(
        _fit(sample, numbers, np.flatnonzero(np.array(aspects) == aspect)) for aspect in judging
    )


def _fit(sample: Fused, patients: Integers, descriptors: Integers) -> Novelty:
    held_out = np.concatenate(
        [
            _surprises(_judges(sample[~own], descriptors), sample[own])
            for own in patients % _FOLDS == np.arange(_FOLDS)[:, None]
        ]
    )
    usual = np.maximum(np.median(held_out, axis=0), _FAINT)
    limit = max(1, np.quantile((held_out / usual).mean(axis=1), _QUANTILE))
    # A few patients show less of the tail than there is.
    limit *= 1 + 2 / (patients.max() + 1)
    return Novelty(_judges(sample, descriptors), usual, float(limit))


def _judges(sample: Fused, descriptors: Integers) -> tuple[Directions, ...]:
    judges = []
    for descriptor in descriptors.tolist():
        rows = sample.coordinates[:, sample.owners == descriptor]
        variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        variances = np.maximum(variances, 0)
        judges.append(Directions(descriptor, axes * np.sqrt(variances / (variances + _FAINT))))
    return tuple(judges)


def _surprises(judges: Sequence[Directions], cases: Fused) -> Floats:
    return np.column_stack([judge.surprise(cases) for judge in judges])

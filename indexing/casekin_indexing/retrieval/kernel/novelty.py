"""Whether a query is farther from the collection than its patients are from each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.kernel.fusion import Fused

MIN_PATIENTS = 10
_QUANTILE = 0.99


@dataclass(frozen=True)
class Novelty:
    sample: Fused
    weights: Floats
    limit: float

    def unfamiliar(self, slices: Fused) -> bool:
        nearest = slices.distances(self.sample, self.weights).min(axis=1)
        return bool(np.median(nearest) > self.limit)


def fit_novelty(sample: Fused, groups: Integers, aspects: Sequence[str]) -> Novelty | None:
    """None where the patients are too few to show how much they differ."""
    patients = len(np.unique(groups))
    if patients < MIN_PATIENTS:
        return None
    # An odd outline, such as a box, does not make an image foreign.
    counted = np.array(aspects) != "shape"
    weights = (counted if counted.any() else ~counted).astype(np.float32)
    distances = sample.distances(sample, weights)
    distances[groups[:, None] == groups] = np.inf
    # A few patients show less of the tail than there is.
    limit = np.quantile(distances.min(axis=1), _QUANTILE) * (1 + 3 / patients)
    return Novelty(sample, weights, float(limit))

"""A two-dimensional map of any space, by landmark multidimensional scaling.

De Silva and Tenenbaum, "Sparse multidimensional scaling using landmark points", 2004.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Rows
from casekin_indexing.retrieval.metric import Space

LANDMARKS = 64
# At a search's own emphasis, each label's cases would all but share one point.
_EMPHASIS = 0.4


@dataclass(frozen=True)
class Plane:
    landmarks: tuple[Floats, ...]
    centre: Floats
    axes: Floats

    def positions(self, space: Space, vectors: Rows) -> Floats:
        """(case, 2), from the distances to the landmarks alone."""
        distances = space.distances(vectors, self.landmarks, _EMPHASIS)
        return (distances - self.centre) @ self.axes


def fit_plane(space: Space, landmarks: Sequence[Floats]) -> Plane:
    distances = np.asarray(space.distances(landmarks, landmarks, _EMPHASIS), np.float64)
    centring = np.eye(len(landmarks)) - 1 / len(landmarks)
    spreads, directions = np.linalg.eigh(-0.5 * centring @ distances @ centring)
    axes = np.zeros((len(landmarks), 2))
    for axis, column in enumerate(np.argsort(-spreads)[:2]):
        if spreads[column] > 1e-9 * spreads.max():
            axes[:, axis] = -0.5 * directions[:, column] / np.sqrt(spreads[column])
    return Plane(tuple(landmarks), distances.mean(axis=0), axes)

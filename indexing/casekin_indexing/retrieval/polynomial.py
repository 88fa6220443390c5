"""Adjusted polynomial features: linear combinations of a descriptor's values, fitted to the labels.

Over the autocovariance these are the quadratic features of "Adjusted polynomial features for
analysis of lung CT images". Distance is Euclidean distance between their standard scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Le
from scipy.linalg import eigh

from casekin_indexing.arrays import Floats
from casekin_indexing.pca import principal_components
from casekin_indexing.retrieval.euclidean import Euclidean
from casekin_indexing.retrieval.linear import LinearSpace, draw_sample, in_turns, inverse_deviation
from casekin_indexing.retrieval.metric import UNLABELLED, Metric, Space, Training
from casekin_indexing.retrieval.optimisers import annealing, genetic_search, random_search
from casekin_indexing.retrieval.separability import Separability

_OPTIMISERS = {"random": random_search, "genetic": genetic_search, "annealing": annealing}
# A search scores every pair of cases thousands of times, and gets nowhere in many dimensions.
_MAX_CASES = 900
_MAX_INPUTS = 64


@dataclass(frozen=True, kw_only=True)
class Polynomial(Metric):
    """With fewer than two labels there is nothing to adjust, and standard scores are compared."""

    space: ClassVar[type[Space]] = LinearSpace

    criterion: Literal["accuracy", "bhattacharyya", "j1", "j4"] = "accuracy"
    optimiser: Literal["random", "genetic", "annealing"] = "random"
    """`j1` has a closed form and needs none."""
    features: Annotated[int, Ge(1), Le(32)] = 13
    steps: Annotated[int, Ge(1), Le(1000)] = 200
    """Of the optimiser, for each feature."""

    def fit(self, training: Training) -> LinearSpace:
        labelled = np.flatnonzero(training.labels != UNLABELLED)
        if len(np.unique(training.labels[labelled])) < 2:
            return Euclidean(standardise=True, dimensions=_MAX_INPUTS).fit(training)
        picked = labelled[in_turns(training.labels[labelled], _MAX_CASES)]
        sample = draw_sample(training, picked, standardise=False)
        cases = Separability(sample.labels, sample.groups)
        wide = sample.rows.shape[1] > _MAX_INPUTS
        basis = principal_components(sample.rows, _MAX_INPUTS).axes if wide else None
        rows = sample.rows if basis is None else sample.rows @ basis
        quality = getattr(cases, self.criterion)
        found = (
            self._solved(rows, cases) if self.criterion == "j1" else self._searched(rows, quality)
        )
        axes = _best_subset(rows, _to_standard_scores(rows, found), quality, cases)
        return LinearSpace(
            mean=sample.mean,
            scale=sample.scale,
            axes=axes if basis is None else basis @ axes,
            chosen={"features": axes.shape[1]},
        )

    def _solved(self, rows: Floats, cases: Separability) -> Floats:
        """J1 is highest for the leading discriminants."""
        scale = inverse_deviation(rows.var(axis=0))
        _, vectors = eigh(*cases.scatters(rows * scale))
        coefficients: Floats = scale[:, None] * vectors[:, ::-1][:, : self.features]
        return coefficients

    def _searched(self, rows: Floats, quality: Callable[[Floats], float]) -> Floats:
        """(value, feature). Each feature is the best that the optimiser can add to those before.

        Adjusting all at once would leave the Bhattacharyya distance nothing to choose, as it is
        the same for every invertible set of coefficients.
        """
        random = np.random.default_rng(0)
        found = np.empty((rows.shape[1], 0))

        def score(candidate: Floats) -> float:
            return quality(rows @ _to_standard_scores(rows, np.column_stack([found, candidate])))

        for _ in range(self.features):
            best = _OPTIMISERS[self.optimiser](score, rows.shape[1], self.steps, random)
            found = np.column_stack([found, best])
        return found


def _to_standard_scores(rows: Floats, coefficients: Floats) -> Floats:
    """The coefficients, rescaled so that each feature has unit variance."""
    coefficients = coefficients.astype(np.float32)
    return coefficients * inverse_deviation((rows @ coefficients).var(axis=0))


def _best_subset(
    rows: Floats, axes: Floats, quality: Callable[[Floats], float], cases: Separability
) -> Floats:
    """Order the features by their own quality, and keep the first few that classify best."""
    values = rows @ axes
    order = np.argsort([-quality(column[:, None]) for column in values.T], kind="stable")
    accuracies = [cases.accuracy(values[:, order[: last + 1]]) for last in range(len(order))]
    return axes[:, order[: np.argmax(accuracies) + 1]]

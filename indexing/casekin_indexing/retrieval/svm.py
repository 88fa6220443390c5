"""A support vector machine with an RBF kernel, trained by scikit-learn and kept as arrays."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Rows
from casekin_indexing.retrieval.classifier import Classifier, Evidence, Judge
from casekin_indexing.retrieval.inner_folds import inner_folds
from casekin_indexing.retrieval.linear import in_turns
from casekin_indexing.retrieval.vector_scanner import VectorScanner

# The kernel matrix grows with the square of these.
_MAX_CASES = 6000
_MAX_TRIAL_CASES = 2000
# The first of each is used where there are too few patients to choose.
_PENALTIES = (10.0, 1.0, 100.0)
_SHARPNESSES = (1.0, 0.25, 4.0)
_QUERIES_AT_ONCE = 256


@dataclass(frozen=True, kw_only=True)
class PairwiseMachines(Judge):
    """One machine for each pair of labels, in LIBSVM's layout."""

    codes: Integers
    gamma: float
    support: Floats
    """The support vectors, sorted by label. `sizes` says how many each label has."""
    sizes: Integers
    coefficients: Floats
    """(other label, support vector)."""
    intercepts: Floats

    def scores(self, evidence: Evidence) -> Floats:
        """The pairs that each label wins, and less than a third of a win for its margins."""
        queries = np.asarray(evidence.vectors)
        scores = np.full((len(queries), self.codes.max() + 1), -1.0)
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = slice(start, start + _QUERIES_AT_ONCE)
            decisions = self._decisions(queries[batch])
            margins = decisions.sum(axis=2)
            wins = (decisions > 0).sum(axis=2)
            scores[batch, self.codes] = wins + margins / (3 * (np.abs(margins) + 1))
        return scores

    def _decisions(self, queries: Floats) -> Floats:
        """(query, label, rival): positive where the label beats the rival."""
        kernel = np.exp(-self.gamma * VectorScanner.between(queries, self.support))
        ends = np.cumsum(self.sizes)
        owned = [slice(end - size, end) for end, size in zip(ends, self.sizes, strict=True)]
        pulls = np.stack([kernel[:, own] @ self.coefficients[:, own].T for own in owned], axis=1)
        first, second = np.triu_indices(len(self.codes), 1)
        decisions = np.zeros((len(queries), len(self.codes), len(self.codes)))
        decisions[:, first, second] = (
            pulls[:, first, second - 1] + pulls[:, second, first] + self.intercepts
        )
        return decisions - decisions.transpose(0, 2, 1)


@dataclass(frozen=True, kw_only=True)
class SupportVectorMachine(Classifier):
    """A parameter that is not given is chosen by accuracy on held-out training patients."""

    judge: ClassVar[type[Judge]] = PairwiseMachines

    penalty: Annotated[float, Ge(1e-3), Le(1e3)] | None = None
    """C, the cost of a case on the wrong side of the margin."""
    sharpness: Annotated[float, Ge(1e-3), Le(1e3)] | None = None
    """γ times the total variance of the vectors."""

    def fit(self, vectors: Rows, labels: Integers, groups: Integers) -> PairwiseMachines:
        picked = in_turns(labels, _MAX_CASES)
        rows, labels, groups = np.asarray(vectors)[picked], labels[picked], groups[picked]
        if np.all(labels == labels[0]):
            return PairwiseMachines(
                codes=labels[:1],
                gamma=0.0,
                support=rows[:0],
                sizes=np.zeros(1, int),
                coefficients=np.empty((0, 0)),
                intercepts=np.empty(0),
            )
        variance = float(rows.var(axis=0).sum()) or 1.0
        distances = VectorScanner.between(rows, rows)
        distances /= variance
        penalty, sharpness = self._best_settings(distances, labels, groups)
        machine = _train(np.exp(-sharpness * distances), labels, penalty)
        # With two labels, scikit-learn turns LIBSVM's signs round.
        sign = -1 if len(machine.classes_) == 2 else 1
        return PairwiseMachines(
            codes=machine.classes_,
            gamma=sharpness / variance,
            support=rows[machine.support_],
            sizes=machine.n_support_,
            coefficients=sign * machine.dual_coef_,
            intercepts=sign * machine.intercept_,
        )

    def _best_settings(
        self, distances: Floats, labels: Integers, groups: Integers
    ) -> tuple[float, float]:
        penalties = [self.penalty] if self.penalty else _PENALTIES
        sharpnesses = [self.sharpness] if self.sharpness else _SHARPNESSES
        right = dict.fromkeys(product(penalties, sharpnesses), 0)
        picked = in_turns(labels, _MAX_TRIAL_CASES)
        for learnt, held in inner_folds(labels[picked], groups[picked], 3):
            learnt, held = picked[learnt], picked[held]
            within, across = distances[np.ix_(learnt, learnt)], distances[np.ix_(held, learnt)]
            for penalty, sharpness in right:
                machine = _train(np.exp(-sharpness * within), labels[learnt], penalty)
                guesses = machine.predict(np.exp(-sharpness * across))
                right[penalty, sharpness] += int(np.sum(guesses == labels[held]))
        return max(right, key=right.__getitem__)


def _train(kernel: Floats, labels: Integers, penalty: float) -> Any:
    """A fitted `SVC`. It is handed the kernel, as LIBSVM's own is slow on long vectors."""
    from sklearn.svm import SVC

    return SVC(C=penalty, kernel="precomputed").fit(kernel, labels)

"""Classification by the top row of the differential."""

from dataclasses import dataclass
from typing import ClassVar

from casekin_indexing.arrays import Floats, Integers, Rows
from casekin_indexing.retrieval.classifier import Classifier, Evidence, Judge
from casekin_indexing.retrieval.knn import Vote


@dataclass(frozen=True, kw_only=True)
class Differential(Vote):
    def scores(self, evidence: Evidence) -> Floats:
        """The probabilities. Without them, the nearest case, which sits at the nearest anchor."""
        if evidence.probabilities is None:
            return super().scores(evidence)
        return evidence.probabilities


@dataclass(frozen=True, kw_only=True)
class Likeliest(Classifier):
    judge: ClassVar[type[Judge]] = Differential

    @property
    def neighbours(self) -> int:
        return 1

    def fit(self, vectors: Rows, labels: Integers, groups: Integers) -> Differential:
        return Differential(label_count=int(labels.max()) + 1)

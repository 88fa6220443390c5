"""Classification by a vote among the nearest labelled cases."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Rows
from casekin_indexing.retrieval.classifier import Classifier, Evidence, Judge


@dataclass(frozen=True, kw_only=True)
class Vote(Judge):
    label_count: int

    def scores(self, evidence: Evidence) -> Floats:
        """Each label's share of the votes. A tie goes to the label with the nearest case."""
        queries, voters = evidence.neighbours.shape
        votes = np.zeros((queries, self.label_count))
        # The bonuses halve with rank, and together are worth less than one vote.
        weights = 1 + 0.5 ** np.arange(voters) / 1000
        query, rank = np.nonzero(
            (evidence.neighbours >= 0) & (evidence.neighbours < self.label_count)
        )
        np.add.at(votes, (query, evidence.neighbours[query, rank]), weights[rank] / weights.sum())
        return votes


@dataclass(frozen=True, kw_only=True)
class NearestNeighbours(Classifier):
    judge: ClassVar[type[Judge]] = Vote

    k: Annotated[int, Ge(1), Le(100)] = 1

    @property
    def neighbours(self) -> int:
        return self.k

    def fit(self, vectors: Rows, labels: Integers, groups: Integers) -> Vote:
        return Vote(label_count=int(labels.max()) + 1)

"""What every classifier is, before and after it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from casekin_indexing.arrays import Floats, Integers, Rows


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of some queries when they are to be classified."""

    vectors: Rows
    neighbours: Integers
    """(query, `Classifier.neighbours` or fewer): the label codes of the nearest labelled cases."""
    probabilities: Floats | None
    """(query, label), where the space gives them."""


@dataclass(frozen=True, kw_only=True)
class Judge(ABC):
    """A fitted classifier. It is saved field by field, as a `Space` is."""

    @abstractmethod
    def scores(self, evidence: Evidence) -> Floats:
        """(query, label code): the highest wins. They rank labels and are not probabilities."""

    def reason(self, vector: Floats, coordinate_names: Sequence[str]) -> list[str]:
        """The steps of the decision in words; none where the neighbours are the reason."""
        return []


@dataclass(frozen=True, kw_only=True)
class Classifier(ABC):
    """A way to learn a judge. Its fields are the parameters that a recipe may set."""

    judge: ClassVar[type[Judge]]

    @property
    def neighbours(self) -> int:
        """How many of a query's nearest cases the judge is shown."""
        return 5

    @abstractmethod
    def fit(self, vectors: Rows, labels: Integers, groups: Integers) -> Judge:
        """Learn from the projected vectors of labelled cases, of one label or more."""

"""What every metric is, before and after it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from casekin_indexing.arrays import Floats, Integers, Rows
from casekin_indexing.retrieval.scanner import Scanner
from casekin_indexing.retrieval.vector_scanner import VectorScanner

Features: TypeAlias = Sequence[Rows]
"""For each of a recipe's descriptors in turn, its rows, at the precision they are stored in."""

UNLABELLED = -1


@dataclass(frozen=True, kw_only=True)
class Training:
    """The cases that a metric is fitted on: one or more, with any number of labels."""

    read: Callable[[Integers], Features]
    """The features of the given rows. Those of a large collection do not fit in memory at once."""
    labels: Integers
    """For each row a code from 0, with none skipped, or `UNLABELLED`."""
    groups: Integers
    """Rows of one patient share a number, and are held out together."""
    aspects: Sequence[str]
    """What each descriptor tells of: shape, texture or the encoder's view."""


@dataclass(frozen=True)
class Forgotten:
    """Training rows, all of one patient, that a query must be read without."""

    features: Features
    labels: Integers


@dataclass(frozen=True)
class Reading:
    """What a space makes of one query."""

    vector: Floats
    probabilities: Floats | None = None
    """Calibrated, by label code; none where the training cases were too few to calibrate."""
    unfamiliar: bool = False
    """Whether the query is unlike anything that the space was fitted on."""


@dataclass(frozen=True, kw_only=True)
class Space(ABC):
    """A fitted metric. By default, distance is squared Euclidean distance between its vectors.

    It is saved field by field, so its fields are arrays, numbers, text, None, and tuples,
    string-keyed dicts and dataclasses of those.
    """

    @abstractmethod
    def project(self, features: Features) -> Rows:
        """The float32 vector of each case, which does not depend on the case's label."""

    def read(self, features: Features, forget: Forgotten | None = None) -> Reading:
        """Read one query, whose rows are slices of one lesion."""
        return Reading(np.mean(self.project(features), axis=0))

    def place(self, vectors: Rows, labels: Integers) -> Rows:
        """Where cases with these vectors and labels sit in the index."""
        return vectors

    def scanner(self) -> Scanner:
        """An empty index for placed vectors."""
        return VectorScanner()

    def distances(self, queries: Rows, placed: Rows, emphasis: float | None = None) -> Floats:
        """(query, case): the whole of what a scanner gives the top of."""
        return VectorScanner.between(queries, placed)

    def emphasis(self, asked: float | None) -> float | None:
        """What a search that asks for this gets. None where there is only one way to rank."""
        return None

    def closeness(self, query: Floats, vectors: Rows) -> Mapping[str, Floats]:
        """For each aspect, the percentage of the collection that is farther than each vector."""
        return {}

    def coordinate_names(self, feature_names: Sequence[str]) -> Sequence[str] | None:
        """Words for each coordinate, given those of all descriptors' values end to end."""
        return None

    def summary(self) -> Mapping[str, object]:
        """What the fit chose, as JSON values."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """A way to learn a space. Its fields are the parameters that a recipe may set."""

    space: ClassVar[type[Space]]
    takes_series: ClassVar[bool] = False
    only_descriptor: ClassVar[str | None] = None
    """The name of the one descriptor whose values it understands, if it does not take all."""
    calibrates: ClassVar[bool] = False
    """Whether its readings have probabilities, given enough labelled patients."""

    @abstractmethod
    def fit(self, training: Training) -> Space: ...

"""The cases of one model, searchable while they are added, relabelled and deleted."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Array, Floats, Integers, Mask, Rows
from casekin_indexing.retrieval.growing import GrowingArray
from casekin_indexing.retrieval.scanner import Scanner

NOBODY = 0
"""The patient of a case whose patient is unknown."""

_CASES_PER_LABEL = 16


@dataclass(frozen=True, kw_only=True)
class Entries:
    """Cases to index: their row ids, the ids that users see, and their placed vectors."""

    cases: Sequence[int]
    names: Sequence[str]
    patients: Sequence[int]
    labels: Sequence[str | None]
    vectors: Rows


@dataclass(frozen=True, kw_only=True)
class Admission:
    """Which cases a search may return."""

    only: Integers | None = None
    without_cases: Collection[int] = ()
    without_patients: Collection[int] = ()


@dataclass(frozen=True)
class Neighbour:
    case: int
    distance: float


class CaseIndex:
    """A changed case is struck out and appended again, so nothing is ever rebuilt."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._lock = _ReadersOrWriter()
        self._cases = GrowingArray(np.empty(0, np.int64))
        self._patients = GrowingArray(np.empty(0, np.int64))
        self._labels = GrowingArray(np.empty(0, np.int32))
        self._alive = GrowingArray(np.empty(0, bool))
        self._names: list[str] = []
        self._codes: dict[str | None, int] = {None: 0}
        self.label_counts: dict[str, int] = {}

    def update(self, removed: Collection[int], entries: Entries) -> None:
        """Take cases out and put cases in, as one step to any search."""
        with self._lock.writing():
            counts = Counter[str | None](self.label_counts)
            if removed:
                labels = list(self._codes)
                for position in np.flatnonzero(self._alive.rows & _among(self._cases, removed)):
                    self._alive.rows[position], self._names[position] = False, ""
                    counts[labels[self._labels.rows[position]]] -= 1
            counts.update(entries.labels)
            codes = [self._codes.setdefault(label, len(self._codes)) for label in entries.labels]
            self._scanner.add(entries.vectors)
            self._cases.extend(np.array(entries.cases))
            self._patients.extend(np.array(entries.patients))
            self._labels.extend(np.array(codes))
            self._alive.extend(np.ones(len(codes), bool))
            self._names.extend(entries.names)
            self.label_counts = {label: count for label, count in counts.items() if label and count}

    def arrange(self) -> None:
        with self._lock.writing():
            self._scanner.arrange()

    def search(
        self,
        query: Floats,
        admission: Admission,
        *,
        k: int,
        per_patient: int = 0,
        emphasis: float | None = None,
        labelled: bool = False,
    ) -> list[Neighbour]:
        """The `k` nearest admitted cases, at most `per_patient` from each patient, ties by name."""
        with self._lock.reading():
            admitted = self._admitted(admission)
            if labelled:
                admitted &= self._labels.rows != self._codes[None]
            return self._neighbours(*self._nearest(query, admitted, k, per_patient, emphasis))

    def nearest_of_each_label(
        self, query: Floats, admission: Admission, emphasis: float | None
    ) -> dict[str, Neighbour]:
        with self._lock.reading():
            admitted, codes = self._admitted(admission), self._labels.rows
            # One wide search meets most labels. Each of the others then needs its own.
            wide = _CASES_PER_LABEL * len(self.label_counts)
            positions, distances = self._nearest(query, admitted, max(1, wide), 0, emphasis)
            nearest = {}
            for label in self.label_counts:
                met = np.flatnonzero(codes[positions] == self._codes[label])[:1]
                found = positions[met], distances[met]
                if not len(met) and len(positions) == wide:
                    found = self._nearest(
                        query, admitted & (codes == self._codes[label]), 1, 0, emphasis
                    )
                if admitted_one := self._neighbours(*found):
                    nearest[label] = admitted_one[0]
            return nearest

    def _admitted(self, admission: Admission) -> Mask:
        admitted = self._alive.rows.copy()
        if admission.only is not None:
            admitted &= np.isin(self._cases.rows, admission.only)
        if admission.without_cases:
            admitted &= ~_among(self._cases, admission.without_cases)
        if admission.without_patients:
            admitted &= ~_among(self._patients, admission.without_patients)
        return admitted

    def _nearest(
        self, query: Floats, admitted: Mask, k: int, per_patient: int, emphasis: float | None
    ) -> tuple[Integers, Floats]:
        reach = (8 if per_patient else 1) * k + 4
        while True:
            positions, exact = self._scanner.nearest(query, reach, admitted, emphasis)
            distances = exact.astype(np.float32)  # Equal cases tie, whatever the order of sums.
            names = np.array([self._names[position] for position in positions], np.str_)
            order = np.lexsort((names, distances))
            if per_patient:
                order = order[_within_cap(self._patients.rows[positions[order]], per_patient)]
            best = order[:k]
            # Stop once every case that could tie with the last hit has been seen.
            if len(positions) < reach or (len(best) == k and distances[best[-1]] < distances.max()):
                return positions[best], distances[best]
            reach *= 8

    def _neighbours(self, positions: Integers, distances: Floats) -> list[Neighbour]:
        return list(map(Neighbour, self._cases.rows[positions].tolist(), distances.tolist()))


def _among(column: GrowingArray, values: Collection[int]) -> Mask:
    # For a few values, "sort" compares them one by one, which is far quicker than a table.
    return np.isin(column.rows, list(values), kind="sort" if len(values) < 10 else None)


def _within_cap(patients: Array, cap: int) -> Mask:
    """True for each patient's first `cap` entries, and for every entry of nobody's."""
    order = np.argsort(patients, kind="stable")
    grouped = patients[order]
    turn = np.empty(len(patients), np.intp)
    turn[order] = np.arange(len(patients)) - np.searchsorted(grouped, grouped)
    within: Mask = (turn < cap) | (patients == NOBODY)
    return within


class _ReadersOrWriter:
    """FAISS crashes if it grows during a search. A waiting writer goes before new readers."""

    def __init__(self) -> None:
        self._turnstile = threading.Lock()
        self._readers = 0
        self._reader_left = threading.Condition()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._turnstile, self._reader_left:
            self._readers += 1
        try:
            yield
        finally:
            with self._reader_left:
                self._readers -= 1
                self._reader_left.notify()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turnstile:
            with self._reader_left:
                self._reader_left.wait_for(lambda: self._readers == 0)
            yield

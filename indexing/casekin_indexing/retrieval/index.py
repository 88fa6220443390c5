"""The cases of one model, searchable while they are added, relabelled and deleted."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Array, Floats, Integers, Mask, Rows
from casekin_indexing.retrieval.scanner import Scanner

NOBODY = 0
"""The patient of a case whose patient is unknown."""
NO_LABEL = -1

_ENTRY = np.dtype([("case", "i8"), ("patient", "i8"), ("label", "i4")])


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
        self._size = 0
        self._entries = np.zeros(0, _ENTRY)
        self._names: list[str] = []
        self._alive: Mask = np.zeros(0, bool)
        self._codes: dict[str, int] = {}
        self.label_counts: dict[str, int] = {}

    def update(self, removed: Collection[int], entries: Entries) -> None:
        """Take cases out and put cases in, as one step to any search."""
        with self._lock.writing():
            counts = dict(self.label_counts)
            labels = list(self._codes)
            if removed:
                gone = self._alive & np.isin(self._entries["case"], list(removed))
                for position in np.flatnonzero(gone):
                    self._names[position] = ""
                    if (code := self._entries["label"][position]) != NO_LABEL:
                        counts[labels[code]] -= 1
                self._alive &= ~gone
            for label in entries.labels:
                if label is not None:
                    self._codes.setdefault(label, len(self._codes))
                    counts[label] = counts.get(label, 0) + 1
            self._append(entries)
            self.label_counts = {label: count for label, count in counts.items() if count}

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
                admitted &= self._entries["label"][: self._size] != NO_LABEL
            return self._nearest(query, admitted, k, per_patient, emphasis)

    def nearest_of_each_label(
        self, query: Floats, admission: Admission, emphasis: float | None
    ) -> dict[str, Neighbour]:
        with self._lock.reading():
            admitted = self._admitted(admission)
            codes = self._entries["label"][: self._size]
            return {
                label: neighbour
                for label in self.label_counts
                for neighbour in self._nearest(
                    query, admitted & (codes == self._codes[label]), 1, 0, emphasis
                )
            }

    def _append(self, entries: Entries) -> None:
        end = self._size + len(entries.cases)
        if end > len(self._entries):
            room = end + end // 4 - len(self._entries)
            self._entries = np.concatenate([self._entries, np.zeros(room, _ENTRY)])
            self._alive = np.concatenate([self._alive, np.zeros(room, bool)])
        self._scanner.add(entries.vectors)
        new = self._entries[self._size : end]
        new["case"], new["patient"] = entries.cases, entries.patients
        new["label"] = [NO_LABEL if name is None else self._codes[name] for name in entries.labels]
        self._names.extend(entries.names)
        self._alive[self._size : end] = True
        self._size = end

    def _admitted(self, admission: Admission) -> Mask:
        entries = self._entries[: self._size]
        admitted = self._alive[: self._size].copy()
        if admission.only is not None:
            admitted &= np.isin(entries["case"], admission.only)
        if admission.without_cases:
            admitted &= ~np.isin(entries["case"], list(admission.without_cases))
        if admission.without_patients:
            admitted &= ~np.isin(entries["patient"], list(admission.without_patients))
        return admitted

    def _nearest(
        self, query: Floats, admitted: Mask, k: int, per_patient: int, emphasis: float | None
    ) -> list[Neighbour]:
        reach = (8 if per_patient else 1) * k + 4
        while True:
            positions, exact = self._scanner.nearest(query, reach, admitted, emphasis)
            distances = exact.astype(np.float32)  # Equal cases tie, whatever the order of sums.
            names = np.array([self._names[position] for position in positions], np.str_)
            order = np.lexsort((names, distances))
            if per_patient:
                order = order[_within_cap(self._entries["patient"][positions[order]], per_patient)]
            best = order[:k]
            # Stop once every case that could tie with the last hit has been seen.
            if len(positions) < reach or (len(best) == k and distances[best[-1]] < distances.max()):
                found = self._entries["case"][positions[best]]
                return list(map(Neighbour, found.tolist(), distances[best].tolist()))
            reach *= 8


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

"""Kernel CFML over fused descriptors, with an appearance part.

A vector is the diagnosis part, the appearance part, then a sketch of each aspect. Only the first
two are indexed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Rows
from casekin_indexing.retrieval.kernel.appearance import (
    Appearance,
    Sketches,
    fit_appearance,
    fit_sketches,
)
from casekin_indexing.retrieval.kernel.diagnosis import Diagnosis, fit_diagnosis
from casekin_indexing.retrieval.kernel.fusion import Basis, Fused, fit_basis, fuse
from casekin_indexing.retrieval.kernel.novelty import Novelty, fit_novelties
from casekin_indexing.retrieval.kernel.nystrom import one_hot
from casekin_indexing.retrieval.kernel.sampling import varied_sample
from casekin_indexing.retrieval.kernel.tuning import first_guess
from casekin_indexing.retrieval.metric import (
    UNLABELLED,
    Features,
    Forgotten,
    Metric,
    Reading,
    Space,
    Training,
)
from casekin_indexing.retrieval.scanner import Scanner
from casekin_indexing.retrieval.vector_scanner import VectorScanner

DEFAULT_EMPHASIS = 0.8
_SAMPLE = 1024
_READ_AT_ONCE = 512


@dataclass(frozen=True, kw_only=True)
class KernelSpace(Space):
    bases: tuple[Basis, ...]
    diagnosis: Diagnosis | None
    """None with fewer than two labels, when cases are ranked by appearance alone."""
    appearance: Appearance
    sketches: Sketches
    novelties: tuple[Novelty, ...]

    def project(self, features: Features) -> Floats:
        cases = fuse(self.bases, features)
        parts = [self.appearance(cases), self.sketches(cases)]
        if self.diagnosis:
            parts.insert(0, self.diagnosis.position(self.diagnosis.ridge.scores(cases)))
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def read(self, features: Features, forget: Forgotten | None = None) -> Reading:
        slices = fuse(self.bases, features)
        position: Floats = np.empty(0)
        probabilities = None
        if self.diagnosis:
            position = self.diagnosis.position(self._scores(self.diagnosis, slices, forget))
            probabilities = position if self.diagnosis.calibration else None
        parts = [position, self.appearance(slices).mean(axis=0), self.sketches(slices).mean(axis=0)]
        unfamiliar = any(novelty.unfamiliar(slices) for novelty in self.novelties)
        return Reading(np.concatenate(parts, dtype=np.float32), probabilities, unfamiliar)

    def place(self, vectors: Rows, labels: Integers) -> Floats:
        placed = np.array(vectors, np.float32)
        known = (labels != UNLABELLED) & (labels < self._label_count)
        if known.any():
            placed[known, : self._label_count] = one_hot(labels[known], self._label_count)
        return placed

    def scanner(self) -> Scanner:
        return VectorScanner(self._parts, self._weights)

    def distances(self, queries: Rows, placed: Rows, emphasis: float | None = None) -> Floats:
        a, b = np.asarray(queries), np.asarray(placed)
        total = np.zeros((len(a), len(b)))
        for part, weight in zip(self._parts, self._weights(emphasis), strict=True):
            total += weight * VectorScanner.between(a[:, part], b[:, part])
        return total

    def emphasis(self, asked: float | None) -> float | None:
        if not self.diagnosis:
            return None
        return DEFAULT_EMPHASIS if asked is None else asked

    def closeness(self, query: Floats, vectors: Rows) -> Mapping[str, Floats]:
        start = self._parts[-1].stop
        sketches = np.reshape(vectors, (-1, len(query)))[:, start:]
        return self.sketches.closeness(query[start:], sketches)

    def summary(self) -> Mapping[str, object]:
        if not self.diagnosis:
            return {"calibrated": False}
        kernel = self.diagnosis.ridge.kernel
        return {
            "calibrated": self.diagnosis.calibration is not None,
            "descriptor_weights": [float(f"{weight:.3g}") for weight in kernel.weights],
            "regularisation": float(f"{self.diagnosis.penalty:.3g}"),
            "landmarks": len(kernel.landmarks),
            "leave_patient_out_accuracy": self.diagnosis.held_out_accuracy,
        }

    @property
    def _label_count(self) -> int:
        return len(self.diagnosis.corners) if self.diagnosis else 0

    @property
    def _parts(self) -> tuple[slice, slice]:
        labels = self._label_count
        return slice(0, labels), slice(labels, labels + self.appearance.axes.shape[1])

    def _weights(self, asked: float | None) -> tuple[float, float]:
        if (emphasis := self.emphasis(asked)) is None:
            return 0.0, 1.0
        # Looks keep a trace of weight, or a label's cases would all tie at their anchor.
        return emphasis**2, max((1 - emphasis) ** 2, 1e-4)

    def _scores(self, diagnosis: Diagnosis, slices: Fused, forget: Forgotten | None) -> Floats:
        if forget is None or not (known := np.flatnonzero(forget.labels != UNLABELLED)).size:
            scores = diagnosis.ridge.scores(slices)
        else:
            patient = fuse(self.bases, forget.features)[known]
            scores = diagnosis.ridge.scores_without(slices, patient, forget.labels[known])
        mean: Floats = scores.mean(axis=0)
        return mean


@dataclass(frozen=True, kw_only=True)
class KernelCfml(Metric):
    space: ClassVar[type[Space]] = KernelSpace
    calibrates: ClassVar[bool] = True

    landmarks: Annotated[int, Ge(16), Le(4096)] = 2048
    dimensions: Annotated[int, Ge(2), Le(1024)] = 256
    """The most principal components that are kept of each descriptor."""

    def fit(self, training: Training) -> KernelSpace:
        labels, groups = training.labels, training.groups
        picked = varied_sample(labels, groups, _SAMPLE)
        features = training.read(picked)
        bases = tuple(fit_basis(np.asarray(rows), self.dimensions) for rows in features)
        sample = fuse(bases, features)
        labelled = np.flatnonzero(labels != UNLABELLED)

        def load(positions: Integers) -> Fused:
            batches = np.split(positions, range(_READ_AT_ONCE, len(positions), _READ_AT_ONCE))
            return Fused.joined([fuse(bases, training.read(labelled[rows])) for rows in batches])

        diagnosis = None
        if labels.max() > 0:
            guess = first_guess(training.aspects)
            diagnosis = fit_diagnosis(
                load, labels[labelled], groups[labelled], guess, self.landmarks
            )
        return KernelSpace(
            bases=bases,
            diagnosis=diagnosis,
            appearance=fit_appearance(sample, training.aspects),
            sketches=fit_sketches(sample, training.aspects),
            novelties=fit_novelties(sample, groups[picked], training.aspects),
        )

"""The part of a vector that is learnt from labels: one coordinate for each of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.kernel.anchors import corner_map
from casekin_indexing.retrieval.kernel.calibration import Calibration, calibrate, enough_patients
from casekin_indexing.retrieval.kernel.fusion import Fused
from casekin_indexing.retrieval.kernel.nystrom import Kernel, Ridge, fit_ridge, one_hot
from casekin_indexing.retrieval.kernel.patients import rows_by_patient
from casekin_indexing.retrieval.kernel.sampling import varied_sample, whole_patients
from casekin_indexing.retrieval.kernel.tuning import Settings, tune

_TUNING_CASES = 1024
_CALIBRATION_CASES = 4096
_BATCH = 1024


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    ridge: Ridge
    penalty: float
    corners: Floats
    calibration: Calibration | None = None
    held_out_accuracy: float | None = None

    def position(self, scores: Floats) -> Floats:
        """Among the anchors. Where there is a calibration, these are the probabilities."""
        mapped = scores @ self.corners
        return self.calibration(mapped) if self.calibration else mapped


def fit_diagnosis(
    load: Callable[[Integers], Fused],
    labels: Integers,
    groups: Integers,
    settings: Settings,
    landmarks: int,
) -> Diagnosis:
    """`load` gives the cases at some positions in `labels`, of which there are two or more."""
    label_count = int(labels.max()) + 1
    enough = enough_patients(labels, groups)
    chosen = load(varied_sample(labels, groups, landmarks))
    if enough:
        rows = varied_sample(labels, groups, _TUNING_CASES)
        settings = tune(settings, load(rows), one_hot(labels[rows], label_count), groups[rows])

    def batches() -> Iterator[tuple[Fused, Integers]]:
        for rows in np.split(np.arange(len(labels)), range(_BATCH, len(labels), _BATCH)):
            yield load(rows), labels[rows]

    ridge = fit_ridge(Kernel(chosen, settings.weights), batches(), label_count, settings.penalty)
    corners = corner_map(ridge.label_scores)
    rows = whole_patients(groups, _CALIBRATION_CASES)
    if not enough or not enough_patients(labels[rows], groups[rows]):
        return Diagnosis(ridge=ridge, penalty=settings.penalty, corners=corners)
    scores = ridge.held_out_scores(load(rows), labels[rows], rows_by_patient(groups[rows]))
    calibration = calibrate(scores @ corners, labels[rows], groups[rows], ridge.prevalence)
    right = calibration(scores @ corners).argmax(axis=1) == labels[rows]
    return Diagnosis(
        ridge=ridge,
        penalty=settings.penalty,
        corners=corners,
        calibration=calibration,
        held_out_accuracy=float(right.mean()),
    )

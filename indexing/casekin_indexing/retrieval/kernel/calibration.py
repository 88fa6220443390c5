"""Probabilities from scores, fitted on scores that left each case's patient out."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.kernel.nystrom import one_hot

MIN_PATIENTS = 20
MIN_PATIENTS_OF_A_LABEL = 3
_OFFSET_PENALTY = 1.0


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    offsets: Floats

    def __call__(self, scores: Floats) -> Floats:
        probabilities: Floats = softmax(self.sharpness * scores + self.offsets, axis=-1)
        return probabilities


def enough_patients(labels: Integers, groups: Integers) -> bool:
    """Whether scores with a patient left out say anything about patients to come."""
    pairs = np.unique(np.column_stack([labels, groups]), axis=0)
    common = np.count_nonzero(np.bincount(pairs[:, 0]) >= MIN_PATIENTS_OF_A_LABEL)
    return bool(len(np.unique(groups)) >= MIN_PATIENTS and common >= 2)


def calibrate(
    scores: Floats, labels: Integers, groups: Integers, prevalence: Floats
) -> Calibration:
    """A softmax of the greatest likelihood. With no signal, it gives the prevalence.

    As in Platt's scaling, the targets allow for one more patient, who proves the scores wrong.
    A few patients who are all right then give no certainty.
    """
    patients = len(np.unique(groups))
    targets = (one_hot(labels, len(prevalence)) * patients + prevalence) / (patients + 1)
    prior = np.log(prevalence)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        sharpness, shifts = parameters[0], parameters[1:]
        logs = log_softmax(sharpness * scores + prior + shifts, axis=1)
        errors = (np.exp(logs) - targets) * patients / len(scores)
        value = -np.vdot(targets, logs) * patients / len(scores)
        slopes = np.r_[np.vdot(errors, scores), errors.sum(axis=0) + _OFFSET_PENALTY * shifts]
        return value + _OFFSET_PENALTY * (shifts @ shifts) / 2, slopes

    bounds = [(0, None)] + [(None, None)] * len(prior)
    best = minimize(loss, np.r_[1.0, np.zeros_like(prior)], jac=True, bounds=bounds).x
    return Calibration(float(best[0]), prior + best[1:])

"""Descriptor weights and the ridge penalty, by descent on the leave-patient-out error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import inv
from scipy.optimize import minimize

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.kernel.fusion import Fused
from casekin_indexing.retrieval.kernel.patients import rows_by_patient

# How much each aspect counts before the labels have their say. Outlines count least, as they vary
# with whoever drew them.
_PRIOR_SHARES = {"encoder": 4.0, "texture": 1.0, "shape": 0.2}
_PRIOR_WIDTH = 0.4
"""The sum of the weights. A typical pair of cases has a kernel value of exp(-2 × this)."""
_PRIOR_PENALTY = 0.03
# What a squared step in a logarithm costs, in units of one patient's log-likelihood.
_CAUTION = 0.1
_CAUTION_BETWEEN_DESCRIPTORS = 0.5
_LEAST_PENALTY = 0.002
_EVALUATIONS = 12


@dataclass(frozen=True)
class Settings:
    weights: Floats
    penalty: float


def first_guess(aspects: Sequence[str]) -> Settings:
    shares = np.array([_PRIOR_SHARES[aspect] for aspect in aspects])
    return Settings(_PRIOR_WIDTH * shares / shares.sum(), _PRIOR_PENALTY)


def tune(guess: Settings, cases: Fused, targets: Floats, groups: Integers) -> Settings:
    """The fewer the patients, the nearer the settings stay to the guess."""
    start = np.log([*guess.weights, guess.penalty])
    distances = np.stack([cases.distances(cases, unit) for unit in np.eye(len(guess.weights))])
    patients = rows_by_patient(groups)

    def loss(logs: Floats) -> tuple[float, Floats]:
        error, slopes = held_out_error(logs, distances, targets, patients)
        step = logs - start
        pull = _CAUTION * step
        pull[:-1] += _CAUTION_BETWEEN_DESCRIPTORS * (step[:-1] - step[:-1].mean())
        half = len(patients) / 2
        return half * np.log(error) + pull @ step, half * slopes / error + 2 * pull

    bounds = np.column_stack([start - 5, start + 5])
    bounds[-1, 0] = np.log(_LEAST_PENALTY)
    options = {"maxfun": _EVALUATIONS, "gtol": 0.1}
    found = np.exp(minimize(loss, start, jac=True, bounds=bounds, options=options).x)
    return Settings(found[:-1], float(found[-1]))


def held_out_error(
    logs: Floats, distances: Floats, targets: Floats, patients: list[Integers]
) -> tuple[float, Floats]:
    """The squared leave-patient-out error of exact kernel ridge regression, and its gradient.

    `logs` holds the logarithms of each descriptor's weight and of the penalty λ. With
    H = inv(K + λI) and A = HY, a patient's residuals are R = inv(H_gg) A_g. With V = inv(H_gg) R
    and B the block-diagonal matrix of V Rᵀ, the error's derivative by K is 2 (H B H - H V Aᵀ).
    """
    weights, penalty = np.exp(logs[:-1]), np.exp(logs[-1])
    kernel = np.exp(-np.tensordot(weights.astype(distances.dtype), distances, 1))
    inverse = inv(kernel + penalty * np.eye(len(kernel)), assume_a="pos", check_finite=False)
    totals = inverse.sum(axis=0)
    inverse -= np.outer(totals, totals / totals.sum())  # Frees the intercept.
    duals = inverse @ targets
    residuals, pulls, mixed = np.empty_like(duals), np.empty_like(duals), np.empty_like(kernel)
    for rows in patients:
        own = np.linalg.inv(inverse[np.ix_(rows, rows)])
        residuals[rows] = own @ duals[rows]
        pulls[rows] = own @ residuals[rows]
        mixed[rows] = pulls[rows] @ residuals[rows].T @ inverse[rows]
    by_kernel = inverse.astype(kernel.dtype) @ mixed - inverse @ pulls @ duals.T
    by_weight = -weights * np.tensordot(distances, (by_kernel * kernel).astype(kernel.dtype), 2)
    slopes = 2 * np.r_[by_weight, penalty * np.trace(by_kernel)]
    return float(np.vdot(residuals, residuals)), slopes

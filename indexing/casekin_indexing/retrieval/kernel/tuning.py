"""Descriptor weights and the ridge penalty, by descent on the leave-patient-out error."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import inv
from scipy.optimize import minimize

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.kernel.fusion import Fused
from casekin_indexing.retrieval.kernel.patients import rows_by_patient

_STEPS = 12
_REACH = 5.0
"""The farthest that the logarithm of a setting may move."""
_CAUTION = 0.25
"""How much a squared step in a logarithm costs, in units of one patient's log-likelihood."""


@dataclass(frozen=True)
class Settings:
    weights: Floats
    penalty: float


def first_guess(descriptors: int) -> Settings:
    """Equal weights, with a typical pair of cases at a kernel value of exp(-1/2)."""
    return Settings(np.full(descriptors, 0.25 / descriptors), 0.02)


def tune(cases: Fused, targets: Floats, groups: Integers) -> Settings:
    """The fewer the patients, the nearer the settings stay to the first guess."""
    guess = first_guess(cases.squares.shape[1])
    start = np.log([*guess.weights, guess.penalty])
    distances = np.stack([cases.distances(cases, unit) for unit in np.eye(len(guess.weights))])
    patients = rows_by_patient(groups)
    caution = _CAUTION / len(patients)

    def loss(logs: Floats) -> tuple[float, Floats]:
        error, slopes = held_out_error(logs, distances, targets, patients)
        step = logs - start
        return np.log(error) / 2 + caution * step @ step, slopes / error / 2 + 2 * caution * step

    bounds = np.column_stack([start - _REACH, start + _REACH])
    bounds[-1, 0] = start[-1] - _REACH / 2
    options = {"maxfun": _STEPS, "ftol": 1e-3}
    # The search's first step is as long as the slope, so the loss is scaled to make that useful.
    found = minimize(
        lambda logs: tuple(20 * part for part in loss(logs)),
        start,
        jac=True,
        bounds=bounds,
        options=options,
    )
    return Settings(np.exp(found.x[:-1]), float(np.exp(found.x[-1])))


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

"""How good a classifier is: its confusions, its area under the ROC curve and its calibration."""

from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Integers

_CALIBRATION_BINS = 10


def confusion_matrix(truth: Integers, predicted: Integers, labels: int) -> Integers:
    """(true label, predicted label): counts."""
    return np.bincount(truth * labels + predicted, minlength=labels**2).reshape(labels, labels)


def sensitivity_and_specificity(confusion: Integers) -> tuple[Floats, Floats]:
    """Of each label against the rest; NaN where it has no cases, or all of them."""
    right, positives = confusion.diagonal(), confusion.sum(axis=1)
    false_alarms, negatives = confusion.sum(axis=0) - right, confusion.sum() - positives
    with np.errstate(invalid="ignore"):
        return right / positives, 1 - false_alarms / negatives


def auc_by_case(scores: Floats, truth: Integers) -> Floats:
    """(case, label): values whose mean is the label's AUC against the rest, ties counting half.

    They are DeLong's placements as pseudo-values, so resampling their mean resamples the AUC to
    first order, with no ranking done again. A label with no cases, or all of them, has NaN.
    """
    values = np.full(scores.shape, np.nan)
    for label, column in enumerate(scores.T):
        has = truth == label
        if has.any() and not has.all():
            beaten = _share_below(column[~has], column[has])
            beating = 1 - _share_below(column[has], column[~has])
            auc = beaten.mean()
            values[has, label] = auc + (beaten - auc) / has.mean()
            values[~has, label] = auc + (beating - auc) / (1 - has.mean())
    return values


def _share_below(population: Floats, scores: Floats) -> Floats:
    ordered = np.sort(population)
    below, up_to = (ordered.searchsorted(scores, side) for side in ("left", "right"))
    return (below + up_to) / (2 * len(ordered))


@dataclass(frozen=True)
class Reliability:
    """For each band of the likeliest label's probability that has any cases."""

    confidence: Floats
    accuracy: Floats
    cases: Integers

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.cases))


def reliability(probabilities: Floats, truth: Integers) -> Reliability:
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bands = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], confidence)
    _, band, cases = np.unique(bands, return_inverse=True, return_counts=True)
    return Reliability(
        np.bincount(band, confidence) / cases, np.bincount(band, right) / cases, cases
    )

"""From the answers of all folds to the figures of a result. None stands for an undefined one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from casekin_indexing.arrays import Floats, Integers, Mask
from casekin_indexing.retrieval.intervals import Estimate, estimate, mean_of_means
from casekin_indexing.retrieval.label_scores import (
    auc_by_case,
    confusion_matrix,
    reliability,
    sensitivity_and_specificity,
)
from casekin_indexing.retrieval.metric import UNLABELLED
from casekin_indexing.retrieval.scores import CUTOFFS, RECALLS
from casekin_indexing.retrieval.splits import part_numbers
from casekin_indexing.services.evaluation.cohort import Cohort
from casekin_indexing.services.evaluation.design import Design
from casekin_indexing.services.evaluation.trial import Answers, Insights

Figures: TypeAlias = dict[str, Any]
Estimates: TypeAlias = Mapping[str, Estimate]


class Tally:
    """The answers of every fold, beside the labels that they are scored against."""

    def __init__(self, cohort: Cohort, labels: Integers, folds: Sequence[Answers]) -> None:
        queries = np.concatenate([fold.queries for fold in cohort.folds])
        self._cohort, self._answers = cohort, Answers.joined(folds)
        self._truth, self._predicted = labels[queries], self._answers.verdicts.argmax(axis=1)
        self._right = self._predicted == self._truth
        self._groups, self._patients = cohort.groups[queries], cohort.patients[queries]
        self._folds = part_numbers([fold.queries for fold in cohort.folds])

    @cached_property
    def estimates(self) -> Estimates:
        # A resample must keep a patient's cases together, even where the groups are smaller.
        units = min(self._groups, self._patients, key=lambda each: len(np.unique(each)))
        auc = auc_by_case(self._answers.verdicts, self._truth)
        return {
            "map": estimate(self._answers.scores.average_precision, units, self._folds),
            "accuracy": estimate(self._right.astype(float), units),
            "auc": estimate(mean_of_means(auc.T, np.arange(auc.shape[1])), units),
        }

    def headline(self) -> Figures:
        figures: Figures = {}
        for name, found in self.estimates.items():
            defined = not np.isnan(found.value)
            figures[name] = _plain(found.value)
            figures[f"{name}_interval"] = _plain(np.clip(found.interval, 0, 1)) if defined else None
        commonest = np.bincount(self._truth).max() / len(self._truth)
        return {**figures, "commonest_label_share": _plain(commonest)}

    def in_full(self, insights: Sequence[Insights]) -> Figures:
        scores, names = self._answers.scores, self._cohort.label_names
        confusion = confusion_matrix(self._truth, self._predicted, len(names))
        sensitivity, specificity = sensitivity_and_specificity(confusion)
        auc = auc_by_case(self._answers.verdicts, self._truth).mean(axis=0)
        return {
            **self._over(np.ones(len(self._truth), bool)),
            **self.headline(),
            "map_by_patient": _plain(mean_of_means(scores.average_precision, self._patients)),
            "sensitivity": _plain(np.nanmean(sensitivity)),
            "specificity": _plain(np.nanmean(specificity)),
            "confusion": confusion.tolist(),
            "calibration": self._calibration(),
            "out_of_distribution_share": _plain(self._answers.unfamiliar.mean()),
            **self._insights(insights),
            "labels": {
                name: {
                    **self._over(self._truth == code),
                    "sensitivity": _plain(sensitivity[code]),
                    "specificity": _plain(specificity[code]),
                    "auc": _plain(auc[code]),
                }
                for code, name in enumerate(names)
            },
            "folds": {
                fold.name: {
                    **self._over(self._folds == number),
                    "accuracy": _plain(self._right[self._folds == number].mean()),
                }
                for number, fold in enumerate(self._cohort.folds)
            },
        }

    def _over(self, chosen: Mask) -> Figures:
        scores, folds = self._answers.scores, self._folds[chosen]
        precisions = _plain(mean_of_means(scores.precision_at[chosen], folds))
        curve = _plain(mean_of_means(scores.curve[chosen], folds))
        return {
            "queries": len(folds),
            "map": _plain(mean_of_means(scores.average_precision[chosen], folds)),
            "precision_at": dict(zip(map(str, CUTOFFS), precisions, strict=True)),
            "precision_recall": {"recall": list(RECALLS), "precision": curve},
        }

    def _calibration(self) -> Figures | None:
        if self._answers.probabilities is None:
            return None
        bands = reliability(self._answers.probabilities, self._truth)
        return {
            "ece": _plain(bands.error),
            "confidence": _plain(bands.confidence),
            "accuracy": _plain(bands.accuracy),
            "cases": bands.cases.tolist(),
        }

    def _insights(self, folds: Sequence[Insights]) -> Figures:
        def over_folds(values: Sequence[Floats]) -> Any:
            return _plain(mean_of_means(np.concatenate(values), part_numbers(values)))

        same_patient = np.concatenate([fold.same_patient for fold in folds]).mean()
        has_slices = np.bincount(self._cohort.patients[self._cohort.labels != UNLABELLED]).max() > 1
        ratios = np.concatenate([fold.area_ratios.ravel() for fold in folds])
        return {
            "map_euclidean": over_folds([fold.euclidean for fold in folds]),
            "map_whole_group": over_folds([fold.whole_groups for fold in folds]),
            "same_patient_share": _plain(same_patient) if has_slices else None,
            "median_area_ratio": _plain(np.median(ratios)),
        }


def differences(estimates: Mapping[str, Estimates]) -> list[Figures]:
    """For each pair of recipes, the first less the second, over the same resamples of patients."""
    pairs = []
    for first, second in combinations(estimates, 2):
        pair: Figures = {"first": first, "second": second}
        for name, ours in estimates[first].items():
            gap = ours - estimates[second][name]
            pair |= {name: _plain(gap.value), f"{name}_interval": _plain(gap.interval)}
        pairs.append(pair)
    return pairs


def setting(cohort: Cohort, design: Design) -> Figures:
    """What was evaluated. A filter's values are left out, as they may be case ids."""
    labelled = cohort.labels != UNLABELLED
    counts = np.bincount(cohort.labels[labelled]).tolist()
    return {
        "cases": sum(counts),
        "unlabelled": len(cohort.cases) - sum(counts),
        "groups": len(np.unique(cohort.groups[labelled])),
        "labels": dict(zip(cohort.label_names, counts, strict=True)),
        "folds": {fold.name: len(fold.held_out) for fold in cohort.folds},
        "group_by": design.group_by,
        "fold_field": design.fold_field,
        "labelled_by": sorted(design.label_sources) or ["label"],
        "filtered_by": list(design.filter or {}),
        "warnings": [asdict(notice) for notice in cohort.warnings],
    }


def _plain(values: ArrayLike) -> Any:
    """A number or a list of them, as JSON holds it."""
    rounded = np.round(np.asarray(values, np.float64), 6)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()

"""Studies of cases whose one pixel is their number, so that a descriptor can tell what it saw."""

from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

from casekin_indexing.descriptors.descriptor import Descriptor
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.retrieval.euclidean import Euclidean
from casekin_indexing.retrieval.knn import NearestNeighbours
from casekin_indexing.retrieval.metric import UNLABELLED
from casekin_indexing.services.describing import Subject
from casekin_indexing.services.evaluation import folds, trial
from casekin_indexing.services.evaluation.cohort import Cohort
from casekin_indexing.services.evaluation.features import FoldFeatures
from casekin_indexing.services.evaluation.study import Study
from casekin_indexing.services.recipes import Recipe

PATIENTS = np.tile(np.arange(20), 3)
POINTS = np.random.default_rng(0).normal(size=(20, 4))[PATIENTS] + PATIENTS[:, None] % 2
POINTS += np.random.default_rng(1).normal(0, 0.01, POINTS.shape)


@dataclass(frozen=True, kw_only=True, eq=False)
class Watchful(Descriptor):
    aspect = "texture"
    __eq__, __hash__ = object.__eq__, object.__hash__

    sample_size: int = 0
    samples: list = field(default_factory=list)
    described: Counter = field(default_factory=Counter)

    def fit(self, sample):
        self.samples.append({int(region.pixels.item()) for region in sample})
        return {}

    def describe(self, region, vocabulary):
        self.described[int(region.pixels.item())] += 1
        return POINTS[int(region.pixels.item())]


class InTurn:
    done = 0

    def advance(self, steps):
        self.done += steps

    def run(self, stage, work, items, at_once=None):
        return list(map(work, items))


def cohort_of(labels=PATIENTS % 2, fingerprints=range(60), spacings=(None,) * 60):
    cases = [
        SimpleNamespace(fingerprint=each, spacing_mm=spacing, region={"area_px": 2 ** (at % 2)})
        for at, (each, spacing) in enumerate(zip(fingerprints, spacings, strict=True))
    ]
    design = SimpleNamespace(fold_field=None, group_by="patient")
    made, warnings = folds.make_folds(cases, labels, PATIENTS, PATIENTS, design)
    return Cohort(
        cases=cases,
        label_names=["even", "odd"],
        labels=labels,
        groups=PATIENTS,
        patients=PATIENTS,
        folds=made,
        warnings=warnings,
    )


def study(file, cohort, *descriptor_lists):
    def subject(position):
        section = Section(0, np.full((1, 1), position), np.ones((1, 1), bool))
        return Subject([section], None, False, {})

    recipes = [
        Recipe(
            name=str(number),
            descriptors=descriptors,
            metric=Euclidean(),
            classifier=NearestNeighbours(),
            document={"descriptors": [{}] * len(descriptors)},
        )
        for number, descriptors in enumerate(descriptor_lists)
    ]
    planned = Study(
        cohort=cohort,
        recipes=recipes,
        features=FoldFeatures(recipes, cohort, subject, file),
        checks=True,
        blanked_recipes=[],
        blanked_features=FoldFeatures([], cohort, subject, file),
    )
    progress = InTurn()
    figures = planned.run(progress)["recipes"]["0"]
    assert progress.done == planned.steps
    return {name: value for name, value in figures.items() if name != "describe_ms"}


def test_no_vocabulary_sees_a_held_out_patient_even_through_an_unlabelled_slice(tmp_path):
    labels = np.where(np.arange(60) < 50, PATIENTS % 2, UNLABELLED)
    cohort, learner = cohort_of(labels), Watchful(sample_size=100)
    assert study(tmp_path / "rows", cohort, (learner,))["queries"] == 50
    for fold, sample in zip(cohort.folds, learner.samples, strict=True):
        assert sample == set(np.flatnonzero(~np.isin(PATIENTS, PATIENTS[fold.held_out])))


def test_what_recipes_and_folds_share_is_described_once(tmp_path):
    plain, learner = Watchful(), Watchful(sample_size=5)
    study(tmp_path / "rows", cohort_of(), (plain, learner), (plain,), (learner,))
    assert {plain.described[case] for case in range(1, 60)} == {1}
    assert {learner.described[case] for case in range(1, 60)} == {5}


def test_a_folds_grid_comes_from_its_training_cases():
    spacings = np.arange(1.0, 61) ** 2
    for fold in cohort_of(spacings=spacings).folds:
        assert fold.grid_mm == np.median(np.delete(spacings, fold.held_out))


def test_patients_who_hold_copies_of_one_case_share_a_fold():
    copies = [0 if case in (0, 2, 4) else case for case in range(60)]
    assert any({0, 2, 4} <= set(fold.held_out) for fold in cohort_of(fingerprints=copies).folds)


def test_near_copies_are_found_as_the_same_patient_and_do_not_survive_shuffling(tmp_path):
    figures = study(tmp_path / "rows", cohort_of(), (Watchful(),))
    assert figures["same_patient_share"] == 1
    assert figures["map_whole_group"] == pytest.approx(figures["map"], abs=0.01)
    assert figures["median_area_ratio"] == 1  # Area goes with the label, as most hits do.
    low, high = figures["shuffled"]["accuracy_interval"]
    assert low < 0.5 < high


def test_ranking_in_small_blocks_changes_no_figure(tmp_path, monkeypatch):
    whole = study(tmp_path / "whole", cohort_of(), (Watchful(),))
    monkeypatch.setattr(trial, "_QUERIES_AT_ONCE", 3)
    assert study(tmp_path / "blocks", cohort_of(), (Watchful(),)) == whole


def test_a_large_fold_is_scored_on_a_sample_of_its_cases(tmp_path, monkeypatch):
    monkeypatch.setattr(folds, "MAX_QUERIES", 3)
    figures = study(tmp_path / "rows", cohort_of(), (Watchful(),))
    assert figures["queries"] == np.sum(figures["confusion"]) == 15
    assert figures["same_patient_share"] == 1

"""One recipe on one fold: fitted as a live model is, then asked as a search would ask it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask, Rows
from casekin_indexing.retrieval.classifier import Evidence
from casekin_indexing.retrieval.euclidean import Euclidean
from casekin_indexing.retrieval.metric import UNLABELLED, Features, Reading, Training
from casekin_indexing.retrieval.scores import Scores, score_rankings
from casekin_indexing.retrieval.splits import members
from casekin_indexing.services.evaluation.cohort import Cohort
from casekin_indexing.services.evaluation.folds import Fold
from casekin_indexing.services.model import fit_model, project_rows
from casekin_indexing.services.recipes import Recipe

Read: TypeAlias = Callable[[Integers], Features]
"""The features at some positions in the cohort."""

_DISTANCES_AT_ONCE = 2**24
_QUERIES_AT_ONCE = 1024
_CASES_AT_ONCE = 512
_SLICES_OF_A_QUERY = 256
_HITS_COMPARED = 10


@dataclass(frozen=True, kw_only=True)
class Answers:
    """A row for each query."""

    scores: Scores
    verdicts: Floats
    """(query, label): the classifier's scores."""
    probabilities: Floats | None
    unfamiliar: Mask

    @staticmethod
    def joined(blocks: Sequence["Answers"]) -> "Answers":
        given = [block.probabilities for block in blocks if block.probabilities is not None]
        return Answers(
            scores=Scores.joined([block.scores for block in blocks]),
            verdicts=np.concatenate([block.verdicts for block in blocks]),
            probabilities=np.concatenate(given) if len(given) == len(blocks) else None,
            unfamiliar=np.concatenate([block.unfamiliar for block in blocks]),
        )


@dataclass(frozen=True, kw_only=True)
class Insights:
    """What else a fold tells of a recipe. The first three have a row for each query."""

    euclidean: Floats
    same_patient: Mask
    area_ratios: Floats
    whole_groups: Floats
    """The average precision of each group's cases of one label, taken as one query."""


class Trial:
    def __init__(
        self, recipe: Recipe, read: Read, cohort: Cohort, fold: Fold, labels: Integers
    ) -> None:
        self._recipe, self._read, self._cohort = recipe, read, cohort
        self._fold, self._labels = fold, labels
        names = [None if code == UNLABELLED else cohort.label_names[code] for code in labels]
        self._model = fit_model(
            recipe,
            lambda rows: read(fold.training[rows]),
            case_ids=fold.training.tolist(),
            labels=[names[at] for at in fold.training],
            groups=cohort.patients[fold.training].tolist(),
        )
        self._space = self._model.space
        self._model_codes = self._model.codes(cohort.label_names)
        self._ranked_codes = self._model_codes[labels[fold.ranked]]
        self._placed = self._space.place(self._project(fold.ranked), self._ranked_codes)

    def answer(self) -> Answers:
        return Answers.joined([self._answer(block) for block in _blocks(self._fold)])

    def look_closer(self, answers: Answers) -> Insights:
        fold, areas = self._fold, self._cohort.log_areas(self._fold.grid_mm)
        hits = fold.ranked[np.stack(answers.scores.nearest)[:, :_HITS_COMPARED]]
        return Insights(
            euclidean=self._by_euclidean_distance(),
            same_patient=self._finds_same_patient(),
            area_ratios=np.exp(np.abs(areas[hits] - areas[fold.queries, None])),
            whole_groups=self._by_whole_groups(answers.scores.average_precision),
        )

    def _answer(self, queries: Integers) -> Answers:
        readings = [self._space.read(self._read(query)) for query in queries[:, None]]
        vectors, scores = self._search(readings, self._labels[queries])
        given = [each.probabilities for each in readings if each.probabilities is not None]
        probabilities = np.stack(given) if given else None
        nearest = np.stack(scores.nearest)[:, : self._recipe.classifier.neighbours]
        evidence = Evidence(
            vectors=vectors,
            neighbours=self._ranked_codes[nearest],
            probabilities=probabilities,
        )
        assert self._model.judge is not None  # Every fold trains on labelled cases.
        return Answers(
            scores=scores,
            verdicts=self._for_every_label(self._model.judge.scores(evidence), -np.inf),
            probabilities=None
            if probabilities is None
            else self._for_every_label(probabilities, 0),
            unfamiliar=np.array([reading.unfamiliar for reading in readings]),
        )

    def _search(self, readings: Sequence[Reading], asked: Integers) -> tuple[Rows, Scores]:
        vectors = self._rows([reading.vector for reading in readings])
        distances = self._space.distances(vectors, self._placed)
        return vectors, score_rankings(distances, asked, self._labels[self._fold.ranked])

    def _by_euclidean_distance(self) -> Floats:
        """Several descriptors are brought to equal variance, and no label is used."""
        fold = self._fold
        if self._recipe.metric.takes_series:
            return np.full(len(fold.queries), np.nan)
        sample = fold.training[:_CASES_AT_ONCE]
        space = Euclidean().fit(
            Training(
                read=lambda rows: self._read(sample[rows]),
                labels=np.full(len(sample), UNLABELLED),
                groups=self._cohort.patients[sample],
                aspects=[descriptor.aspect for descriptor in self._recipe.descriptors],
            )
        )
        blocks = []
        for queries in _blocks(fold):
            vectors = np.asarray(space.project(self._read(queries)), np.float64)
            # Unprojected features are too wide to hold for all the cases at once.
            parts = [
                space.distances(vectors, space.project(self._read(cases)))
                for cases in _pieces(fold.ranked, _CASES_AT_ONCE)
            ]
            asked, offered = self._labels[queries], self._labels[fold.ranked]
            blocks.append(score_rankings(np.hstack(parts), asked, offered).average_precision)
        return np.concatenate(blocks)

    def _finds_same_patient(self) -> Mask:
        """Whether each query's nearest other held-out case is its patient's."""
        patients = self._cohort.patients[self._fold.held_out]
        count = len(self._fold.queries)
        if len(np.unique(patients)) == len(patients):
            return np.zeros(count, bool)
        vectors, found = self._project(self._fold.held_out), []
        for rows in _pieces(np.arange(count), _block_size(len(patients))):
            distances = self._space.distances(vectors[rows[0] : rows[-1] + 1], vectors)
            distances[np.arange(len(rows)), rows] = np.inf
            found.append(patients[distances.argmin(axis=1)] == patients[rows])
        return np.concatenate(found)

    def _by_whole_groups(self, singly: Floats) -> Floats:
        held_out, precisions, several = self._fold.held_out, [], []
        lesions = self._cohort.groups * len(self._cohort.label_names) + self._labels
        for rows in members(lesions[held_out]):
            if rows[0] >= len(singly):
                continue
            if len(rows) == 1:
                precisions.append(singly[rows])
            else:
                several.append(held_out[rows[:_SLICES_OF_A_QUERY]])
        step = _block_size(len(self._fold.ranked))
        for start in range(0, len(several), step):
            block = several[start : start + step]
            readings = [self._space.read(self._read(slices)) for slices in block]
            _, scores = self._search(readings, self._labels[[slices[0] for slices in block]])
            precisions.append(scores.average_precision)
        return np.concatenate(precisions)

    def _project(self, positions: Integers) -> Rows:
        return self._rows(project_rows(self._space, self._read, positions))

    def _rows(self, vectors: list[Floats]) -> Rows:
        return vectors if self._recipe.metric.takes_series else np.stack(vectors)

    def _for_every_label(self, columns: Floats, absent: float) -> Floats:
        """From the model's labels to the cohort's, of which this fold may not have learnt all."""
        return np.where(self._model_codes == UNLABELLED, absent, columns[:, self._model_codes])


def _blocks(fold: Fold) -> Iterator[Integers]:
    return _pieces(fold.queries, _block_size(len(fold.ranked)))


def _block_size(cases: int) -> int:
    return max(1, min(_QUERIES_AT_ONCE, _DISTANCES_AT_ONCE // cases))


def _pieces(positions: Integers, size: int) -> Iterator[Integers]:
    return (positions[start : start + size] for start in range(0, len(positions), size))

"""All the trials of one evaluation: each recipe on each fold, then the checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np

from casekin_indexing.arrays import Integers
from casekin_indexing.retrieval.euclidean import Euclidean
from casekin_indexing.retrieval.knn import NearestNeighbours
from casekin_indexing.retrieval.metric import Features
from casekin_indexing.services.evaluation.cohort import Cohort
from casekin_indexing.services.evaluation.features import FoldFeatures
from casekin_indexing.services.evaluation.figures import Estimates, Figures, Tally, differences
from casekin_indexing.services.evaluation.folds import Fold
from casekin_indexing.services.evaluation.progress import Progress
from casekin_indexing.services.evaluation.trial import Answers, Insights, Trial
from casekin_indexing.services.recipes import Recipe

T = TypeVar("T")
_Read: TypeAlias = Callable[[Fold, Integers], Features]

_FITS_AT_ONCE = 3  # One may take most of a gigabyte.
_STEPS_OF_A_QUERY = 3  # Scoring a case takes about as long as describing it this many times.
_BY_SIZE = Recipe(
    name="size", descriptors=(), metric=Euclidean(), classifier=NearestNeighbours(k=15), document={}
)


@dataclass(frozen=True, kw_only=True)
class Study:
    cohort: Cohort
    recipes: Sequence[Recipe]
    features: FoldFeatures
    checks: bool
    blanked_recipes: Sequence[Recipe]
    blanked_features: FoldFeatures

    @property
    def steps(self) -> int:
        rounds = len(self.recipes) + len(self.blanked_recipes)
        rounds += len(self.recipes) + 1 if self.checks else 0
        queries = sum(len(fold.queries) for fold in self.cohort.folds)
        describing = self.features.steps + self.blanked_features.steps
        return describing + rounds * queries * _STEPS_OF_A_QUERY

    def run(self, progress: Progress) -> Figures:
        self.features.describe(progress)
        estimates, figures = {}, {}
        for recipe in self.recipes:
            estimates[recipe.name], figures[recipe.name] = self._score(progress, recipe)
        size_only = self._check(progress, figures) if self.checks else None
        return {"recipes": figures, "differences": differences(estimates), "size_only": size_only}

    def _score(self, progress: Progress, recipe: Recipe) -> tuple[Estimates, Figures]:
        def examine(trial: Trial) -> tuple[Answers, Insights]:
            answers = trial.answer()
            return answers, trial.look_closer(answers)

        labels, read = self.cohort.labels, partial(self.features.read, recipe)
        found = self._folds(progress, f"scoring {recipe.name}", recipe, read, labels, examine)
        answers, insights = zip(*found, strict=True)
        tally = Tally(self.cohort, labels, answers)
        return tally.estimates, {
            **tally.in_full(insights),
            "describe_ms": round(self.features.milliseconds(recipe), 3),
            "shuffled": None,
            "blanked": None,
            "recipe": recipe.document,
        }

    def _check(self, progress: Progress, figures: dict[str, Figures]) -> Figures:
        """Adds each recipe's checks to its figures, and returns the size-only baseline."""

        def headline(stage: str, recipe: Recipe, read: _Read, labels: Integers) -> Figures:
            answers = self._folds(progress, stage, recipe, read, labels, Trial.answer)
            return Tally(self.cohort, labels, answers).headline()

        cohort, shuffled = self.cohort, self.cohort.shuffled_labels()
        for recipe in self.recipes:
            stage, read = f"scoring {recipe.name}, shuffled", partial(self.features.read, recipe)
            figures[recipe.name]["shuffled"] = headline(stage, recipe, read, shuffled)
        self.blanked_features.describe(progress, ", blanked")
        for recipe in self.blanked_recipes:
            stage = f"scoring {recipe.name}, blanked"
            read = partial(self.blanked_features.read, recipe)
            figures[recipe.name]["blanked"] = headline(stage, recipe, read, cohort.labels)
        sizes = {fold: cohort.log_areas(fold.grid_mm).astype(np.float32) for fold in cohort.folds}
        return headline(
            "scoring size alone", _BY_SIZE, lambda fold, at: [sizes[fold][at, None]], cohort.labels
        )

    def _folds(
        self,
        progress: Progress,
        stage: str,
        recipe: Recipe,
        read: _Read,
        labels: Integers,
        examine: Callable[[Trial], T],
    ) -> list[T]:
        def run(fold: Fold) -> T:
            def read_unless_cancelled(positions: Integers) -> Features:
                progress.advance(0)
                return read(fold, positions)

            found = examine(Trial(recipe, read_unless_cancelled, self.cohort, fold, labels))
            progress.advance(len(fold.queries) * _STEPS_OF_A_QUERY)
            return found

        return progress.run(stage, run, self.cohort.folds, at_once=_FITS_AT_ONCE)

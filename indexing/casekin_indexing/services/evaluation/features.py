"""Every case as every fold describes it, with no description made twice."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TypeAlias, overload

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Integers
from casekin_indexing.descriptors.descriptor import Descriptor
from casekin_indexing.imaging.region import Region
from casekin_indexing.retrieval.metric import Features
from casekin_indexing.services.describing import Describer, Subject, as_rows
from casekin_indexing.services.descriptions import read_descriptions
from casekin_indexing.services.evaluation.cohort import Cohort
from casekin_indexing.services.evaluation.folds import Fold
from casekin_indexing.services.evaluation.progress import Progress
from casekin_indexing.services.evaluation.shelf import Shelf
from casekin_indexing.services.recipes import Recipe
from casekin_indexing.storage.database import in_chunks
from casekin_indexing.storage.tables import descriptors

Subjects: TypeAlias = Callable[[int], Subject]

_TIMED = 100
_CASES_AT_ONCE = 16


@dataclass(frozen=True)
class _Version:
    """A descriptor on one grid and, if it learns, with one fold's vocabulary."""

    descriptor: Descriptor
    grid_mm: float | None
    fold: Fold | None

    @staticmethod
    def of(descriptor: Descriptor, fold: Fold) -> "_Version":
        return _Version(descriptor, fold.grid_mm, fold if descriptor.sample_size else None)

    @property
    def sample(self) -> Integers:
        return self.fold.training[: self.descriptor.sample_size] if self.fold else np.arange(0)


class FoldFeatures:
    """The features of some recipes, which are kept in a new `file`."""

    def __init__(
        self, recipes: Sequence[Recipe], cohort: Cohort, subjects: Subjects, file: Path
    ) -> None:
        self._cohort, self._subjects = cohort, subjects
        self._keys = {
            descriptor: key
            for recipe in recipes
            for descriptor, key in zip(recipe.descriptors, recipe.descriptor_keys, strict=True)
        }
        versions = (_Version.of(each, fold) for each in self._keys for fold in cohort.folds)
        self._versions = list(dict.fromkeys(versions))
        self._shelf = Shelf(file, self._versions, len(cohort.cases))
        self._seconds: dict[Descriptor, list[float]] = defaultdict(list)

    @property
    def steps(self) -> int:
        """How far `describe` advances the progress."""
        return sum(len(version.sample) + len(self._cohort.cases) for version in self._versions)

    def reuse_stored(self, connection: sa.Connection, collection_id: int) -> None:
        """Take what the collection has stored, where no fit went into it and the grid is ours."""
        unfitted = sa.select(descriptors).where(
            descriptors.c.collection_id == collection_id, descriptors.c.vocabulary.is_(None)
        )
        stored = {(row.key, row.grid_mm): row.id for row in connection.execute(unfitted)}
        positions = {case.id: position for position, case in enumerate(self._cohort.cases)}
        for version in self._versions:
            descriptor = version.descriptor
            row_id = stored.get((self._keys[descriptor], version.grid_mm))
            if row_id is None or version.fold or descriptor.reads_values:
                continue
            # The first few are described anyway, to time the descriptor.
            for ids in in_chunks(list(positions)[_TIMED:]):
                for case_id, row in read_descriptions(connection, descriptor, row_id, ids).items():
                    self._shelf.put(version, positions[case_id], row)

    def describe(self, progress: Progress, suffix: str = "") -> None:
        """Learn each fold's vocabularies, then read each case's pixels once for all of them."""

        def learn(version: _Version) -> Describer:
            descriptor = version.descriptor
            descriptor.prepare()
            sample = _Sample(self._subjects, version.sample, version.grid_mm)
            describer = Describer(descriptor, descriptor.fit(sample) if version.fold else {})
            describer(self._subjects(0).regions(version.grid_mm))  # So that no timed call compiles.
            progress.advance(len(sample))
            return describer

        def describe(positions: Sequence[int]) -> None:
            for position in positions:
                self._describe(position, describers)
                progress.advance(len(describers))

        learnt = progress.run(f"learning vocabularies{suffix}", learn, self._versions)
        describers = dict(zip(self._versions, learnt, strict=True))
        everyone = range(len(self._cohort.cases) if describers else 0)
        progress.run(f"describing{suffix}", describe, in_chunks(everyone, _CASES_AT_ONCE))

    def read(self, recipe: Recipe, fold: Fold, positions: Integers) -> Features:
        return [
            as_rows(each, self._shelf.take(_Version.of(each, fold), positions, each.precision))
            for each in recipe.descriptors
        ]

    def milliseconds(self, recipe: Recipe) -> float:
        """The mean CPU time to describe one case."""
        return 1000 * sum(fmean(self._seconds[descriptor]) for descriptor in recipe.descriptors)

    def _describe(self, position: int, describers: dict[_Version, Describer]) -> None:
        wanted = [version for version in self._versions if not self._shelf.has(version, position)]
        if not wanted:
            return
        subject = self._subjects(position)
        regions = {grid: subject.regions(grid) for grid in {each.grid_mm for each in wanted}}
        for version in wanted:
            began = time.thread_time()
            values = describers[version](regions[version.grid_mm])
            if position < _TIMED:
                self._seconds[version.descriptor].append(time.thread_time() - began)
            self._shelf.put(version, position, values)


@dataclass(frozen=True)
class _Sample(Sequence[Region]):
    """The first slice of some cases, each read when it is asked for."""

    subjects: Subjects
    positions: Integers
    grid_mm: float | None

    def __len__(self) -> int:
        return len(self.positions)

    @overload
    def __getitem__(self, index: int) -> Region: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Region]: ...
    def __getitem__(self, index: int | slice) -> Region | Sequence[Region]:
        if isinstance(index, slice):
            return _Sample(self.subjects, self.positions[index], self.grid_mm)
        return self.subjects(int(self.positions[index])).regions(self.grid_mm)[0]

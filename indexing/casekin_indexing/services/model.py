"""A recipe fitted on some cases: how it is learned, and how it is read back."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.classifier import Judge
from casekin_indexing.retrieval.metric import UNLABELLED, Features, Space, Training
from casekin_indexing.retrieval.plane import LANDMARKS, Plane, fit_plane
from casekin_indexing.services.recipes import Recipe
from casekin_indexing.storage import model_files
from casekin_indexing.storage.blobs import Blobs

_JUDGE_CASES = 10_000
_PROJECTED_AT_ONCE = 512


@dataclass(frozen=True, kw_only=True)
class Model:
    space: Space
    judge: Judge | None
    plane: Plane
    labels: tuple[str, ...]
    """The keys of the labels, by code."""
    case_ids: Integers
    """Of the cases that it was fitted on, rising, with the code that each had in `case_labels`."""
    case_labels: Integers

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {label: code for code, label in enumerate(self.labels)}

    def codes(self, labels: Sequence[str | None]) -> Integers:
        """A label that is newer than the model counts as none."""
        return np.array([self._codes.get(label, UNLABELLED) for label in labels], np.int64)

    def fitted_on(self, case_ids: Sequence[int]) -> tuple[list[int], Integers]:
        """Those of the cases that it was fitted on, and their label codes at the time."""
        places = np.searchsorted(self.case_ids, case_ids).clip(max=len(self.case_ids) - 1)
        places = places[self.case_ids[places] == case_ids]
        return self.case_ids[places].tolist(), self.case_labels[places]


def fit_model(
    recipe: Recipe,
    read: Callable[[Integers], Features],
    *,
    case_ids: Sequence[int],
    labels: Sequence[str | None],
    groups: Sequence[Hashable],
) -> Model:
    """Fit the metric and the classifier. `read` gives the features at positions in `case_ids`."""
    keys = sorted({label for label in labels if label is not None})
    code_of = {key: code for code, key in enumerate(keys)}
    codes = np.array([UNLABELLED if label is None else code_of[label] for label in labels])
    numbers: dict[Hashable, int] = {}
    grouping = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
    aspects = [descriptor.aspect for descriptor in recipe.descriptors]
    space = recipe.metric.fit(Training(read=read, labels=codes, groups=grouping, aspects=aspects))
    judge = None
    if keys:
        shown = _judge_sample(codes)
        vectors = project_rows(space, read, shown)
        judge = recipe.classifier.fit(
            vectors if recipe.metric.takes_series else np.stack(vectors),
            codes[shown],
            grouping[shown],
        )
    landmarks = project_rows(space, read, np.arange(min(len(codes), LANDMARKS)))
    order = np.argsort(case_ids)
    return Model(
        space=space,
        judge=judge,
        plane=fit_plane(space, landmarks),
        labels=tuple(keys),
        case_ids=np.asarray(case_ids, np.int64)[order],
        case_labels=codes[order].astype(np.int32),
    )


def project_rows(
    space: Space, read: Callable[[Integers], Features], rows: Integers
) -> list[Floats]:
    return [
        np.asarray(vector, np.float32)
        for start in range(0, len(rows), _PROJECTED_AT_ONCE)
        for vector in space.project(read(rows[start : start + _PROJECTED_AT_ONCE]))
    ]


@lru_cache(maxsize=2)
def load_model(blobs: Blobs, recipe: Recipe, file: str) -> Model:
    plain: dict[str, Any] = model_files.load(blobs.get(file))
    judge = plain["judge"]
    return Model(
        space=model_files.rebuild(recipe.metric.space, plain["space"]),
        judge=None if judge is None else model_files.rebuild(recipe.classifier.judge, judge),
        plane=model_files.rebuild(Plane, plain["plane"]),
        labels=tuple(plain["labels"]),
        case_ids=plain["case_ids"],
        case_labels=plain["case_labels"],
    )


def _judge_sample(codes: Integers) -> Integers:
    """The first labelled rows, which come in no telling order, and one of every label."""
    labelled = np.flatnonzero(codes != UNLABELLED)
    _, firsts = np.unique(codes[labelled], return_index=True)
    return np.union1d(labelled[:_JUDGE_CASES], labelled[firsts])

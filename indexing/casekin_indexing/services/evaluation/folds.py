"""Which cases each fold holds out, and the refusal of folds that would leak."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from casekin_indexing.arrays import Integers, Mask
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.retrieval.metric import UNLABELLED
from casekin_indexing.retrieval.splits import count_split, numbered, stratified_folds
from casekin_indexing.services.describing import working_grid
from casekin_indexing.services.evaluation.design import Design
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.filters import as_text

MAX_FOLDS = 50
MAX_QUERIES = 5000
"""In a fold. Each query ranks every case, so more would make the time grow with the square."""
_FOLDS = 5
_NEVER_HELD_OUT = -1


@dataclass(frozen=True, kw_only=True, eq=False)
class Fold:
    name: str
    training: Integers
    """All that is fitted on, labelled or not."""
    ranked: Integers
    """The labelled ones of those."""
    held_out: Integers
    """The fold's labelled cases."""
    grid_mm: float | None

    @property
    def queries(self) -> Integers:
        return self.held_out[:MAX_QUERIES]


def make_folds(
    cases: Sequence[Row], labels: Integers, groups: Integers, patients: Integers, design: Design
) -> tuple[list[Fold], list[Notice]]:
    labelled = labels != UNLABELLED
    copies = numbered(case.fingerprint for case in cases)
    if design.fold_field is None:
        groups = _linked(groups, copies)
        count = min(_FOLDS, len(np.unique(groups[labelled])))
        names = [str(number) for number in range(1, count + 1)]
        places = stratified_folds(labels[labelled], groups[labelled], count)
    else:
        names, places = _from_field(list(compress(cases, labelled)), design)
        _refuse_split_groups(groups[labelled], places, design)
    warnings = [
        *_rare_labels(labels[labelled], places),
        *_leaks(patients[labelled], copies[labelled], places, design),
    ]
    # A group's unlabelled cases are held out with it.
    of_group = np.full(groups.max() + 1, _NEVER_HELD_OUT)
    of_group[groups[labelled]] = places
    folds = [
        _fold(name, of_group[groups] == number, labelled, cases)
        for number, name in enumerate(names)
    ]
    return folds, warnings


def _fold(name: str, inside: Mask, labelled: Mask, cases: Sequence[Row]) -> Fold:
    training = np.flatnonzero(~inside)
    return Fold(
        name=name,
        training=training,
        ranked=np.flatnonzero(~inside & labelled),
        held_out=np.flatnonzero(inside & labelled),
        grid_mm=working_grid([case.spacing_mm for case in compress(cases, ~inside)]),
    )


def _linked(groups: Integers, copies: Integers) -> Integers:
    """The groups, with those that hold copies of one case made one."""
    count = len(groups)
    links = coo_array((np.ones(count), (groups, count + copies)), shape=(2 * count, 2 * count))
    linked: Integers = connected_components(links, directed=False)[1][groups]
    return linked


def _from_field(cases: Sequence[Row], design: Design) -> tuple[list[str], Integers]:
    field = design.fold_field
    values = [as_text(case.metadata.get(field, "")) for case in cases]
    if missing := values.count(""):
        message = (
            f"{missing:,} labelled cases have no {field!r} to give their fold. "
            "Fill it in, or leave them out with a filter."
        )
        raise CasekinError("missing_field", message)
    names = sorted(set(values), key=lambda name: (len(name), name))
    if not 2 <= len(names) <= MAX_FOLDS:
        message = f"A fold_field needs 2 to {MAX_FOLDS} values, and {field!r} has {len(names):,}."
        raise CasekinError("invalid_folds", message)
    return names, np.array([names.index(value) for value in values])


def _refuse_split_groups(groups: Integers, places: Integers, design: Design) -> None:
    if split := count_split(groups, places):
        message = (
            f"The folds in {design.fold_field!r} split {split:,} of the groups by "
            f"{design.group_by!r}, so a query would be scored against its own group. "
            "Leave out fold_field to have folds made, or name another group_by."
        )
        raise CasekinError("folds_split_group", message)


def _rare_labels(labels: Integers, places: Integers) -> list[Notice]:
    spread = count_split(labels, places)
    if spread < 2:
        message = (
            "An evaluation needs two labels that are each in two folds or more, which takes two "
            f"patients of each. Here that holds for {spread}. Add labelled cases."
        )
        raise CasekinError("too_few_cases", message)
    if rare := len(np.unique(labels)) - spread:
        message = (
            f"Labels that are in one fold only: {rare:,}. Their cases have nothing to find, "
            "so they count as misclassified and are left out of mAP and precision."
        )
        return [Notice("rare_labels", message)]
    return []


def _leaks(patients: Integers, copies: Integers, places: Integers, design: Design) -> list[Notice]:
    notices = []
    if split := count_split(patients, places):
        message = (
            f"Grouped by {design.group_by!r}, {split:,} patients are in more than one fold, "
            "so the scores may be higher than new patients will get."
        )
        notices.append(Notice("patients_split", message))
    if split := count_split(copies, places):
        message = f"{split:,} cases have an exact copy in another fold, which inflates the scores."
        notices.append(Notice("copies_split", message))
    return notices

"""The cases of an evaluation, with their labels, groups and folds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.batches.labels import is_unknown_patient, label_key
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.retrieval.metric import UNLABELLED
from casekin_indexing.retrieval.splits import numbered, part_numbers, shuffled_between
from casekin_indexing.services.evaluation.design import Design
from casekin_indexing.services.evaluation.folds import Fold, make_folds
from casekin_indexing.services.evaluation.labelling import label_cases
from casekin_indexing.services.settling import usable
from casekin_indexing.services.train import FAIR_ORDER
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.filters import as_text, filter_condition, metadata_fields
from casekin_indexing.storage.tables import cases

_CASES = sa.select(
    *cases.c["id", "patient_id", "label", "metadata", "fingerprint"],
    *cases.c["spacing_mm", "calibrated", "whole_image", "region"],
).order_by(*FAIR_ORDER)


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """Every array has a row for each of `cases`, and folds hold positions among them."""

    cases: Sequence[Row]
    label_names: Sequence[str]
    labels: Integers
    groups: Integers
    patients: Integers
    """Where the patient is unknown, the group stands in."""
    folds: Sequence[Fold]
    warnings: Sequence[Notice]

    def shuffled_labels(self) -> Integers:
        held_out = [fold.held_out for fold in self.folds]
        labelled, labels = np.concatenate(held_out), self.labels.copy()
        labels[labelled] = shuffled_between(
            labels[labelled], self.patients[labelled], part_numbers(held_out)
        )
        return labels

    def zooms(self, grid_mm: float | None) -> Floats:
        """Grid pixels across one of each case's own."""
        return np.array(
            [c.spacing_mm / grid_mm if c.spacing_mm and grid_mm else 1.0 for c in self.cases]
        )

    def log_areas(self, grid_mm: float | None) -> Floats:
        pixels = np.array([case.region["area_px"] for case in self.cases])
        areas: Floats = np.log(pixels * self.zooms(grid_mm) ** 2)
        return areas


def gather(connection: sa.Connection, collection: Row, design: Design) -> Cohort:
    """Raises an error that says why, if the collection cannot be evaluated in this way."""
    _check_fields(metadata_fields(connection, collection.id), design)
    wanted = filter_condition(connection, collection.id, design.filter or {}, label_key)
    rows = connection.execute(_CASES.where(usable(collection.id), wanted)).all()
    names, labels = label_cases(connection, collection.id, rows, design)
    if len(names) < 2:
        message = (
            f"An evaluation needs two labels or more, and these {len(rows):,} cases have "
            f"{len(names)}. Add labelled cases, widen the filter, or name a label_field."
        )
        raise CasekinError("too_few_labels", message)
    keys = [_group_of(row, design.group_by, collection.independent_cases) for row in rows]
    grouped = np.array([key is not None for key in keys])
    if strays := np.count_nonzero(~grouped & (labels != UNLABELLED)):
        raise _ungrouped(int(strays), design.group_by)
    # An unlabelled case of no known group could be a held-out patient's, so nothing learns from it.
    rows, labels = list(compress(rows, grouped)), labels[grouped]
    groups = numbered(compress(keys, grouped))
    patients = numbered(row.patient_id or -group for row, group in zip(rows, groups, strict=True))
    folds, warnings = make_folds(rows, labels, groups, patients, design)
    return Cohort(
        cases=rows,
        label_names=names,
        labels=labels,
        groups=groups,
        patients=patients,
        folds=folds,
        warnings=warnings,
    )


def _check_fields(fields: list[str], design: Design) -> None:
    for option, field, choices in (
        ("fold_field", design.fold_field, fields),
        ("group_by", design.group_by, ["patient", "case", *fields]),
        ("label_field", design.label_field, ["label", *fields]),
    ):
        if field is not None and field not in choices:
            known = ", ".join(choices) or "none"
            message = f"No case has a field {field!r}. The choices for {option} are: {known}."
            raise CasekinError("unknown_field", message, choices=tuple(choices))


def _group_of(case: Row, group_by: str, independent_cases: bool) -> Hashable | None:
    if group_by == "case":
        return int(case.id)
    if group_by == "patient":
        return case.patient_id or (-case.id if independent_cases else None)
    value = as_text(case.metadata.get(group_by, ""))
    return None if is_unknown_patient(value) else value


def _ungrouped(count: int, group_by: str) -> CasekinError:
    if group_by == "patient":
        message = (
            f"{count:,} labelled cases have no patient and may be slices of one lesion, which "
            "would inflate every score. If each is another person's, evaluate with group_by=case."
        )
        return CasekinError("patients_unknown", message)
    message = (
        f"{count:,} labelled cases have no {group_by!r} to group them by. "
        "Fill it in, or leave them out with a filter."
    )
    return CasekinError("missing_field", message)

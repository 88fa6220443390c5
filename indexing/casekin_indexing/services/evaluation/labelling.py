"""The label that each case is scored by: its own, a field's value, or that of a rule it passes."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Integers
from casekin_indexing.batches.labels import label_key
from casekin_indexing.errors import CasekinError
from casekin_indexing.retrieval.metric import UNLABELLED
from casekin_indexing.services.evaluation.design import Design
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.filters import as_text, filter_condition
from casekin_indexing.storage.tables import cases

MAX_LABELS = 500


def label_cases(
    connection: sa.Connection, collection_id: int, rows: Sequence[Row], design: Design
) -> tuple[list[str], Integers]:
    """The labels' names, and each case's code among them."""
    if design.label_rules:
        written = _by_rules(connection, collection_id, rows, design)
    elif design.label_field in (None, "label"):
        written = [row.label or "" for row in rows]
    else:
        values = (row.metadata.get(design.label_field, "") for row in rows)
        written = [value if isinstance(value, str) else as_text(value) for value in values]
    keys = [label_key(label) for label in written]
    names = {key: " ".join(label.split()) for key, label in zip(keys, written, strict=True) if key}
    if len(names) > MAX_LABELS:
        message = (
            f"There are {len(names):,} different labels, and at most {MAX_LABELS} can be scored. "
            "To turn a number into a few labels, use label_rules."
        )
        raise CasekinError("too_many_labels", message)
    codes = {key: code for code, key in enumerate(sorted(names))}
    return [names[key] for key in codes], np.array([codes.get(k, UNLABELLED) for k in keys], int)


def _by_rules(
    connection: sa.Connection, collection_id: int, rows: Sequence[Row], design: Design
) -> list[str]:
    labels = dict.fromkeys((row.id for row in rows), "")
    ours = sa.select(cases.c.id).where(cases.c.collection_id == collection_id)
    for label, rule in (design.label_rules or {}).items():
        passing = ours.where(filter_condition(connection, collection_id, rule, label_key))
        for case_id in labels.keys() & set(connection.scalars(passing)):
            if labels[case_id]:
                message = (
                    f"Some cases pass the rules of both {labels[case_id]!r} and {label!r}. "
                    "Make the rules exclude each other."
                )
                raise CasekinError("overlapping_labels", message)
            labels[case_id] = label
    return list(labels.values())

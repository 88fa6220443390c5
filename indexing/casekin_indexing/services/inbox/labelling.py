"""Give stored cases the labels, fields and ids that rows in the inbox hold for them."""

from collections.abc import Sequence

import sqlalchemy as sa

from casekin_indexing.batches.items import LabelRow
from casekin_indexing.batches.labels import label_key
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.services.catalogue import CASES
from casekin_indexing.services.editing import canonical_label, rewrite_case
from casekin_indexing.services.fields import MAX_NAME_LENGTH, checked_metadata
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.labels import Label, Labels, identifiers_of, load_labels
from casekin_indexing.services.new_cases import Draft
from casekin_indexing.storage.collections import note_changes
from casekin_indexing.storage.database import Row, in_chunks
from casekin_indexing.storage.pacs_tables import origins
from casekin_indexing.storage.tables import cases

WITH_ORIGINS = CASES.add_columns(
    origins.c.outline,
    origins.c.region.label("asked_as"),
    origins.c.instances,
    origins.c.named,
    origins.c.label_key.label("sent_label_key"),
).outerjoin(origins, origins.c.case_id == cases.c.id)


def label_new_cases(
    connection: sa.Connection,
    collection_id: int,
    drafts: Sequence[Draft],
    outcomes: Sequence[bool | CasekinError],
) -> None:
    """For the DICOM cases that did not come through the inbox, though their labels did."""
    added = (draft for draft, outcome in zip(drafts, outcomes, strict=True) if outcome is True)
    label_cases(connection, collection_id, [d.name for d in added if d.columns["identifiers"]])


def label_cases(
    connection: sa.Connection, collection_id: int, names: Sequence[str], trial: str = ""
) -> int:
    """Returns how many of the cases were labelled. Hold the lock. A dry run edits none."""
    count, used, refused = 0, set[int](), dict[int, Notice]()
    for chunk in in_chunks(names):
        query = WITH_ORIGINS.where(cases.c.collection_id == collection_id, cases.c.name.in_(chunk))
        found = connection.execute(query.order_by(cases.c.id)).all()
        subjects = [identifiers_of(case.patient, case.identifiers) for case in found]
        labels = load_labels(connection, collection_id, trial, subjects)
        for case in found:
            if not (about := labels_of(labels, case)):
                continue
            try:
                _apply(connection, case, [label.row for label in about], edit=not trial)
            except CasekinError as error:
                refused |= dict.fromkeys((e.id for e in about), Notice(error.code, error.message))
            else:
                count += 1
                used.update(label.id for label in about)
    entries.mark(connection, trial, used, None)
    for label_id, reason in refused.items():
        entries.mark(connection, trial, [label_id], reason)
    return count


def labels_of(labels: Labels, case: Row) -> list[Label]:
    if not case.identifiers:
        return []
    matching = labels.matching(identifiers_of(case.patient, case.identifiers))
    return about_region(matching, case.outline, case.region["name"], case.asked_as or "")


def about_region(labels: Sequence[Label], outline: str | None, *names: str) -> list[Label]:
    """A row with a box or a point is about the case that it has made, and no other."""
    return [
        label
        for label in labels
        if (label.key == outline if label.row.selection.prompt else label.is_about(*names))
    ]


def _apply(connection: sa.Connection, case: Row, rows: Sequence[LabelRow], *, edit: bool) -> None:
    label = next((row.label for row in reversed(rows) if row.label), None)
    name = next((row.id for row in reversed(rows) if row.id), None)
    metadata = checked_metadata(
        case.metadata | {field: value for row in rows for field, value in row.metadata.items()}
    )
    _require_free_label(case, label)
    if not edit:
        return
    spelled = canonical_label(connection, case.collection_id, label)
    rewrite_case(connection, case, spelled or case.label, metadata)
    if label:
        _note(connection, case, label_key=label_key(label))
    if name and case.named is False:
        _rename(connection, case, name)


def _require_free_label(case: Row, label: str | None) -> None:
    """A row may correct a label that came through the inbox, but not one that a user has set."""
    if label and case.label_key not in (None, label_key(label), case.sent_label_key):
        message = f"Case {case.name!r} is labelled {case.label!r}. Edit the case to change that."
        raise CasekinError("label_conflict", message)


def _rename(connection: sa.Connection, case: Row, wanted: str) -> None:
    """Where a row is about several cases, the later ones get an ending that tells them apart."""
    for name in (wanted, f"{wanted}:{case.region['name']}", f"{wanted}:{case.name}"):
        taken = sa.select(cases.c.id).filter_by(collection_id=case.collection_id, name=name)
        if len(name) <= MAX_NAME_LENGTH and not connection.scalar(taken):
            connection.execute(sa.update(cases).filter_by(id=case.id).values(name=name))
            note_changes(connection, case.collection_id, [case.id])
            _note(connection, case, named=True)
            return


def _note(connection: sa.Connection, case: Row, **values: object) -> None:
    connection.execute(sa.update(origins).filter_by(case_id=case.id).values(values))

"""A manifest's rows about DICOM cases: kept in the inbox, and matched by the cases' identifiers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import sqlalchemy as sa
from pydantic import TypeAdapter

from casekin_indexing.batches.columns import DICOM_KEYS
from casekin_indexing.batches.items import LabelRow
from casekin_indexing.errors import CasekinError
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.fields import (
    checked_id,
    checked_label,
    checked_metadata,
    checked_name,
)
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.discarding import discard
from casekin_indexing.services.jobs import Remark
from casekin_indexing.services.tasks import being_erased
from casekin_indexing.storage.database import Row, in_chunks
from casekin_indexing.storage.pacs_tables import arrivals

Identifiers: TypeAlias = set[tuple[str, str]]
"""Pairs such as ("study_uid", "1.2.3"). The patient is there by their pseudonym."""

OF_OUTLINE = "outline_"
"""A case also goes by its outline's UIDs, which it keeps under names that begin so."""

_ROW = TypeAdapter(LabelRow)


@dataclass(frozen=True)
class Label:
    id: int
    key: str
    row: LabelRow

    @property
    def precedence(self) -> tuple[bool, int, int]:
        """A row about a region prevails over one about its series, and that over its patient's."""
        selection = self.row.selection
        depth = max(map(DICOM_KEYS.index, self.row.match))
        return bool(selection.regions or selection.prompt), depth, self.id

    def is_about(self, *region_names: str) -> bool:
        named = {name.casefold() for name in self.row.selection.regions}
        return not named or not named.isdisjoint(name.casefold() for name in region_names)


class Labels:
    """Rows that can be looked up in time that does not grow with their number."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._by_anchor: dict[str, list[Label]] = defaultdict(list)
        for row in rows:
            self._by_anchor[row.anchor].append(
                Label(row.id, row.key, _ROW.validate_python(row.details))
            )

    def matching(self, identifiers: Identifiers) -> list[Label]:
        """The one that prevails comes last."""
        anchors = {value for _, value in identifiers}
        near = (label for anchor in anchors for label in self._by_anchor.get(anchor, ()))
        found = (label for label in near if identifiers.issuperset(label.row.match.items()))
        return sorted(found, key=lambda label: label.precedence)


def identifiers_of(patient: str | None, *documents: Mapping[str, str]) -> Identifiers:
    pairs = {(k.removeprefix(OF_OUTLINE), v) for document in documents for k, v in document.items()}
    return pairs | {("patient", patient)} if patient else pairs


def load_labels(
    connection: sa.Connection, collection_id: int, trial: str, subjects: Iterable[Identifiers]
) -> Labels:
    """The rows that may be about any of some cases or series."""
    query = sa.select(arrivals).where(
        entries.seen_by(collection_id, trial), arrivals.c.kind == "label"
    )
    anchors = list({value for identifiers in subjects for _, value in identifiers})
    return Labels(
        row
        for chunk in in_chunks(anchors)
        for row in connection.execute(query.where(arrivals.c.anchor.in_(chunk)))
    )


def store_labels(
    backend: Backend, connection: sa.Connection, job: Row, rows: Sequence[LabelRow]
) -> list[Remark]:
    """Each row replaces an earlier one about the same cases. Returns those that are refused."""
    owner, trial = job.collection_id, entries.trial_of(job)
    kept: dict[str, LabelRow] = {}
    said = []
    erased = being_erased(connection, owner, job.id)
    for written in rows:
        patient = backend.pseudonyms.of(written.match.get("patient"))
        if patient in erased:
            continue
        try:
            row = checked_row(written, patient)
            key = entries.key_of(owner, row.match, _ROW.dump_python(row)["selection"])
            first = kept.setdefault(key, row)
            if replace(first, name=row.name) != row:
                message = f"It contradicts {first.name}, which has the same identifiers."
                raise CasekinError("duplicate_id", message)
        except CasekinError as error:
            said.append(Remark("failed", written.name, error.code, error.message, patient))
    for keys in in_chunks(list(kept)):
        discard(connection, owner, arrivals.c.key.in_(keys) & (arrivals.c.trial == trial))
    ids = entries.enter(backend, connection, owner, trial, {k: _entry(r) for k, r in kept.items()})
    entries.deliver(connection, job.id, {ids[key]: row.name for key, row in kept.items()})
    return said


def checked_row(row: LabelRow, patient: str | None) -> LabelRow:
    """With the patient's pseudonym in place of their id."""
    match = {
        name: checked_name(value, name) or ""
        for name, value in row.match.items()
        if name != "patient"
    }
    return replace(
        row,
        match=match | {"patient": patient} if patient else match,
        id=checked_id(row.id),
        label=checked_label(row.label),
        metadata=checked_metadata(row.metadata),
    )


def _entry(row: LabelRow) -> dict[str, object]:
    return {
        "kind": "label",
        "patient": row.match.get("patient"),
        "identifiers": {name: value for name, value in row.match.items() if name != "patient"},
        "anchor": row.match[max(row.match, key=DICOM_KEYS.index)],
        "what": f"Label {row.label!r}" if row.label else "Manifest row",
        "details": _ROW.dump_python(row, mode="json"),
        "code": entries.AWAITING_CASE.code,
        "message": entries.AWAITING_CASE.message,
    }

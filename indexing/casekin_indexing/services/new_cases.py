"""Turn lesions into stored cases. Adding the same case again changes nothing."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sqlalchemy as sa

from casekin_indexing.batches.labels import label_key
from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.editing import canonical_label, rewrite_case
from casekin_indexing.services.fields import checked_id, checked_label, checked_metadata
from casekin_indexing.services.measuring import measure
from casekin_indexing.services.tasks import Overtaken, being_erased
from casekin_indexing.storage.collections import note_changes
from casekin_indexing.storage.database import Row, insert_new
from casekin_indexing.storage.filters import Value, as_text, fact_rows
from casekin_indexing.storage.images import images_exist, store_images
from casekin_indexing.storage.pixels import encode_mask, pixels_digest
from casekin_indexing.storage.tables import cases, facts, outlines, patients


@dataclass(frozen=True, kw_only=True)
class Details:
    """What the sender says about an image."""

    id: str | None = None
    label: str | None = None
    patient: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A case that is ready for its transaction. It holds no pixels."""

    name: str
    label: str | None
    pseudonym: str | None
    metadata: dict[str, Value]
    columns: dict[str, Any]
    outlines: list[dict[str, Any]]


class Drafter:
    """Drafts cases and stores their pixels, a bounded amount at a time."""

    _HELD_BYTES = 32 << 20

    def __init__(self, backend: Backend, collection_id: int) -> None:
        self._backend, self._collection_id = backend, collection_id
        self._held: dict[str, Any] = {}
        self.image_ids: dict[str, int] = {}

    def draft(
        self, lesions: Sequence[Lesion], details: Details, *, keep: bool = True
    ) -> list[Draft]:
        """A case for each region of one image. With several, each id ends in the region's name."""
        drafts = [self._draft(lesion, details, several=len(lesions) > 1) for lesion in lesions]
        for lesion, draft in zip(lesions, drafts, strict=True) if keep else ():
            for section, outline in zip(lesion.sections, draft.outlines, strict=True):
                if outline["digest"] not in self.image_ids:
                    self._held[outline["digest"]] = section.pixels
        if sum(pixels.nbytes for pixels in self._held.values()) > self._HELD_BYTES:
            self.flush()
        return drafts

    def flush(self) -> None:
        if self._held:
            backend = self._backend
            self.image_ids |= store_images(
                backend.database, backend.blobs, self._collection_id, self._held
            )
            self._held = {}

    def insert(
        self, connection: sa.Connection, drafts: Sequence[Draft], job_id: str | None
    ) -> list[bool | CasekinError]:
        """For each draft: True if it is new, False if it was there, or why it cannot be added.

        Call `flush` first, and hold the collection's lock.
        """
        if not images_exist(connection, list(self.image_ids.values())):
            raise Overtaken
        owner = self._collection_id
        labels = {
            label: canonical_label(connection, owner, label) for label in {d.label for d in drafts}
        }
        erased = being_erased(connection, owner, job_id)
        spellings: dict[str, str] = {}
        outcomes: list[bool | CasekinError] = []
        added = []
        for draft in drafts:
            label = labels[draft.label]
            label = label and spellings.setdefault(label_key(label), label)
            existing = connection.execute(_EXISTING, {"owner": owner, "name": draft.name}).first()
            if draft.pseudonym in erased:
                outcomes.append(CasekinError("patient_deleted", "Its patient has been deleted."))
            elif existing is None:
                added.append(self._insert(connection, draft, label, job_id))
                outcomes.append(True)
            elif conflict := find_conflict(existing, draft):
                outcomes.append(conflict)
            elif existing.problem is not None:  # Sending a case again gives it another try.
                connection.execute(sa.delete(cases).where(cases.c.id == existing.id))
                added.append(self._insert(connection, draft, label, job_id))
                outcomes.append(True)
            else:
                rewrite_case(
                    connection,
                    existing,
                    existing.label or label,
                    draft.metadata | existing.metadata,
                )
                outcomes.append(False)
        note_changes(connection, owner, added, edits=len(added))
        return outcomes

    def check(
        self, connection: sa.Connection, drafts: Sequence[Draft]
    ) -> list[bool | CasekinError]:
        """What `insert` would answer."""
        outcomes: list[bool | CasekinError] = []
        for draft in drafts:
            wanted = {"owner": self._collection_id, "name": draft.name}
            existing = connection.execute(_EXISTING, wanted).first()
            outcomes.append(existing is None or find_conflict(existing, draft) or False)
        return outcomes

    def _draft(self, lesion: Lesion, details: Details, *, several: bool) -> Draft:
        pseudonyms = self._backend.pseudonyms
        pseudonym = pseudonyms.of(details.patient) or pseudonyms.of(lesion.patient)
        ranks = {number: rank for rank, number in enumerate(lesion.described)}
        rows: list[dict[str, Any]] = [
            {
                "slice": section.number,
                "digest": pixels_digest(section.pixels),
                "mask": encode_mask(section.mask),
                "rank": ranks.get(section.number),
            }
            for section in lesion.sections
        ]
        content = hashlib.sha256(f"{lesion.spacing_mm or 0:.6g}".encode())
        for section, row in zip(lesion.sections, rows, strict=True):
            content.update(f"{row['digest']}{row['rank']}".encode())
            content.update(np.packbits(section.mask).data)
        fingerprint = content.hexdigest()[:32]
        name = checked_id(details.id)
        if name is None:
            name = hashlib.sha256(f"{fingerprint}{pseudonym}".encode()).hexdigest()[:16]
        elif several:
            name = checked_id(f"{name}:{lesion.name}") or name
        return Draft(
            name=name,
            label=checked_label(details.label),
            pseudonym=pseudonym,
            metadata=checked_metadata({**lesion.metadata, **details.metadata}),
            columns={
                "identifiers": dict(lesion.identifiers),
                "fingerprint": fingerprint,
                "spacing_mm": lesion.spacing_mm,
                "calibrated": lesion.calibrated,
                "whole_image": lesion.whole_image,
                "region": measure(lesion),
            },
            outlines=rows,
        )

    def _insert(
        self, connection: sa.Connection, draft: Draft, label: str | None, job_id: str | None
    ) -> int:
        owner = self._collection_id
        patient_id = None
        if draft.pseudonym is not None:
            patient = {"collection_id": owner, "pseudonym": draft.pseudonym}
            if (patient_id := connection.scalar(_PATIENT, patient)) is None:
                insert_new(connection, patients, [patient])
                patient_id = connection.scalar(_PATIENT, patient)
        row = {
            "collection_id": owner,
            "name": draft.name,
            "patient_id": patient_id,
            "label": label,
            "label_key": label and label_key(label),
            "metadata": draft.metadata,
            "job_id": job_id,
        }
        case_id: int = connection.scalars(_INSERT, row | draft.columns).one()
        drawn = [
            {**o, "case_id": case_id, "image_id": self.image_ids[o["digest"]]}
            for o in draft.outlines
        ]
        connection.execute(outlines.insert(), drawn)
        if draft.metadata:
            connection.execute(facts.insert(), fact_rows(owner, case_id, draft.metadata))
        return case_id


_INSERT = sa.insert(cases).returning(cases.c.id)
_EXISTING = (
    sa.select(cases, patients.c.pseudonym)
    .outerjoin(patients)
    .where(cases.c.collection_id == sa.bindparam("owner"), cases.c.name == sa.bindparam("name"))
)
_PATIENT = sa.select(patients.c.id).where(
    patients.c.collection_id == sa.bindparam("collection_id"),
    patients.c.pseudonym == sa.bindparam("pseudonym"),
)


def find_conflict(existing: Row, draft: Draft) -> CasekinError | None:
    """A case that is sent again may add a label or fields, but not contradict what is stored."""
    fields = [
        name
        for name, value in draft.metadata.items()
        if as_text(existing.metadata.get(name, value)) != as_text(value)
    ]
    if existing.fingerprint != draft.columns["fingerprint"]:
        what, advice = "image, outline or spacing", "Use another id, or delete that case first"
    elif draft.pseudonym not in (None, existing.pseudonym):
        what, advice = "patient", "Use another id, or delete that case first"
    elif draft.label and existing.label_key not in (None, label_key(draft.label)):
        what, advice = f"label ({existing.label!r})", "Edit the case to change it"
    elif fields:
        what, advice = f"value of {fields[0]!r}", "Edit the case to change it"
    else:
        return None
    message = f"Case {draft.name!r} is already stored with another {what}. {advice}."
    return CasekinError("id_conflict", message, Fault.CONFLICT)

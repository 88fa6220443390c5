"""Take DICOM instances into the inbox, stripped to their pixels and the allow-listed tags."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.source import Source
from casekin_indexing.limits import MIB
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.discarding import discard
from casekin_indexing.services.inbox.screening import (
    Screened,
    Stripped,
    is_outline,
    screen,
)
from casekin_indexing.services.tasks import being_erased
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.database import insert_new
from casekin_indexing.storage.pacs_tables import arrivals, instances
from casekin_indexing.storage.tables import now

_HELD_FILES = 64


@dataclass(frozen=True)
class _Held:
    key: str
    entry: dict[str, Any]
    uid: str
    file: Stripped
    item: str | None


class Receiver:
    """Without a job, what it receives is joined once its quiet period has passed."""

    def __init__(
        self, backend: Backend, collection_id: int, folder: Path, job_id: str | None, trial: str
    ) -> None:
        self._backend, self._collection_id, self._folder = backend, collection_id, folder
        self._job_id, self._trial = job_id, trial
        self._held: list[_Held] = []
        self.entry_ids: set[int] = set()

    def screen(self, source: Source) -> Screened:
        """Parse an instance. Call `keep` before screening the next."""
        try:
            return self._backend.sandbox.run(screen, source, self._folder / str(len(self._held)))
        except CasekinError as error:
            return Screened(None, refused=error)

    def keep(
        self, screened: Screened, *, item: str | None = None, label: str | None = None
    ) -> None:
        """Store it if it is an image or an outline. `item` is its name in the job's remarks."""
        summary, file = screened.summary, screened.stripped
        if summary is None or file is None:
            return
        named = {
            "accession": summary.accession,
            "study_uid": summary.study_uid,
            "series_uid": summary.series_uid,
        }
        kind, uid = "series", summary.series_uid
        details: dict[str, Any] = {"frame_of_reference": summary.frame_of_reference, "label": label}
        if is_outline(summary):
            kind, uid = "outline", summary.instance_uid
            named["instance_uid"] = uid
            details |= {"series": summary.referenced_series, "images": summary.referenced_instances}
        patient = self._backend.pseudonyms.of(summary.patient)
        entry = {
            "kind": kind,
            "patient": patient,
            "identifiers": {name: value for name, value in named.items() if value},
            "anchor": summary.study_uid[:64],
            "what": summary.what,
            "details": details,
        }
        key = entries.key_of(self._collection_id, kind, patient, uid or file.digest)
        self._held.append(_Held(key, entry, summary.instance_uid, file, item))
        if len(self._held) >= _HELD_FILES:
            self.flush()

    def flush(self) -> None:
        """Once it returns, what was kept survives a power cut."""
        while self._held:
            ids = self._entry_ids()
            owner, blobs = self._collection_id, self._backend.blobs
            blobs.put(
                {
                    f"{entries.blob_prefix(owner, ids[held.key])}/{held.file.digest}": _read(held)
                    for held in self._held
                }
            )
            with self._backend.database.writing() as connection:
                read_collection(connection, owner, lock=True)
                self._leave_out_erased(connection, ids)
                still = entries.find_ids(connection, owner, self._trial, ids)
                if self._held and all(still.get(h.key) == ids[h.key] for h in self._held):
                    self._record(connection, ids)
                    self._held = []
            for key, arrival_id in ids.items():
                if still.get(key) != arrival_id:  # It was discarded meanwhile, and starts anew.
                    blobs.delete_under(entries.blob_prefix(owner, arrival_id))

    def _entry_ids(self) -> dict[str, int]:
        wanted = {held.key: held.entry for held in self._held}
        database, owner = self._backend.database, self._collection_id
        with database.reading() as connection:
            ids = entries.find_ids(connection, owner, self._trial, wanted)
        if len(ids) == len(wanted):
            return ids
        with database.writing() as connection:
            read_collection(connection, owner, lock=True)
            return entries.enter(self._backend, connection, owner, self._trial, wanted)

    def _leave_out_erased(self, connection: sa.Connection, ids: dict[str, int]) -> None:
        if self._job_id and (erased := being_erased(connection, self._collection_id, self._job_id)):
            theirs = arrivals.c.id.in_(ids.values()) & arrivals.c.patient.in_(erased)
            discard(connection, self._collection_id, theirs)
            self._held = [held for held in self._held if held.entry["patient"] not in erased]

    def _record(self, connection: sa.Connection, ids: dict[str, int]) -> None:
        files = [
            {"arrival_id": ids[h.key], "uid": h.uid, "digest": h.file.digest, "size": h.file.size}
            for h in self._held
        ]
        # A file that is sent again moves to the end, where it prevails over others of its UID.
        connection.execute(_FORGET_FILE, files)
        insert_new(connection, instances, files)
        columns = {
            "revision": arrivals.c.revision + 1,
            "arrived_at": now(),
            "expires_at": entries.expiry(self._backend),
            "pushed": self._job_id is None,
        }
        latest = {ids[held.key]: held for held in self._held}
        self.entry_ids.update(latest)
        for arrival_id, held in latest.items():
            news = held.entry if held.entry["details"]["label"] else {}
            entries.mark(connection, self._trial, [arrival_id], entries.ARRIVING, **columns, **news)
        if self._job_id:
            entries.deliver(connection, self._job_id, {id: h.item for id, h in latest.items()})


_FORGET_FILE = sa.delete(instances).where(
    instances.c.arrival_id == sa.bindparam("arrival_id"),
    instances.c.digest == sa.bindparam("digest"),
)


@contextmanager
def receiving(
    backend: Backend, collection_id: int, job_id: str | None = None, trial: str = ""
) -> Iterator[Receiver]:
    """Acknowledge nothing before the block has ended."""
    with backend.scratch.folder() as folder:
        receiver = Receiver(backend, collection_id, folder, job_id, trial)
        yield receiver
        receiver.flush()


def _read(held: _Held) -> Iterator[bytes]:
    with held.file.path.open("rb") as file:
        while piece := file.read(8 * MIB):
            yield piece

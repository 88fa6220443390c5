"""Turn series into cases. A series that is read again redoes its cases, and doubles none."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from casekin_indexing.batches.labels import label_key
from casekin_indexing.errors import CasekinError, Notice
from casekin_indexing.imaging.alignment import INCOMPLETE
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.labelling import WITH_ORIGINS, about_region, label_cases
from casekin_indexing.services.inbox.labels import identifiers_of
from casekin_indexing.services.inbox.reading import Made, Reading, Series
from casekin_indexing.services.new_cases import Draft, Drafter
from casekin_indexing.services.previews import preview
from casekin_indexing.services.steps import follow_with
from casekin_indexing.services.tasks import Overtaken, finishing
from casekin_indexing.storage.collections import note_changes
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.images import drop_unused_images
from casekin_indexing.storage.pacs_tables import arrivals, origins
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import cases, now, outlines, patients

# The ways to tell that a case read now is one read before, the surest first.
_LIKENESSES: tuple[Callable[[Any], object], ...] = (
    lambda columns: columns["fingerprint"],
    lambda columns: (columns["region"]["name"], _instance(columns)),
    lambda columns: columns["region"]["name"],
)


def assemble(backend: Backend, task: Task) -> None:
    """The task's `series` are lists of ids: of a series, and then of its outlines."""
    groups, trial = task.arguments["series"], task.arguments["trial"]
    with backend.database.reading() as connection:
        before = _entries(connection, task)
        ready = [
            Series(connection, before[first], [before[id] for id in rest if id in before], trial)
            for first, *rest in groups
            if first in before and not before[first].pushed  # Its quiet period will bring it back.
        ]
    drafter, whole = Drafter(backend, task.collection_id), task.arguments["whole"]
    read = [(s, list(s.read(backend, drafter, whole=whole, keep=not trial))) for s in ready]
    drafter.flush()
    with finishing(backend, task) as connection:
        after = _entries(connection, task)
        if _revisions(after) != _revisions(before):
            raise Overtaken
        assembly = _Assembly(connection, drafter, task, after)
        for series, readings in read:
            assembly.take(series, readings)
        jobs.record(connection, task.job_id, assembly.said, **assembly.counts)
        follow_with(backend, connection, task, "conclude")
    if unsure := [*assembly.released_images, *drafter.image_ids.values()]:
        drop_unused_images(backend.database, backend.blobs, task.collection_id, unsure)


def _entries(connection: sa.Connection, task: Task) -> dict[int, Row]:
    ids = [id for group in task.arguments["series"] for id in group]
    query = entries.delivered(task.job_id).where(arrivals.c.id.in_(ids))
    return {row.id: row for row in connection.execute(query)}


def _revisions(rows: dict[int, Row]) -> dict[int, int]:
    return {id: row.revision for id, row in rows.items()}


class _Assembly:
    def __init__(
        self, connection: sa.Connection, drafter: Drafter, task: Task, rows: dict[int, Row]
    ) -> None:
        self._connection, self._drafter, self._rows = connection, drafter, rows
        self._owner, self._job_id = task.collection_id, task.job_id
        self._trial: str = task.arguments["trial"]
        self.said: list[jobs.Remark] = []
        self.counts: Counter[str] = Counter()
        self.released_images: list[int] = []

    def take(self, series: Series, readings: Sequence[Reading]) -> None:
        outlined = [reading for reading in readings if reading.outline and reading.made]
        own = [series.entry.id]
        if outlined or any(origin.outline for origin in series.origins):
            self._mark(own, None, expires_at=now() + entries.KEPT_ONCE_OUTLINED)
        else:
            self._mark(own, entries.AWAITING_OUTLINE)
        for reading in readings:
            problem = self._store(series, reading) if reading.made else None
            self._mark([reading.entry_id], problem or reading.problem)

    def _store(self, series: Series, reading: Reading) -> Notice | None:
        uids = {file.uid for file in series.files}
        former = []
        for earlier in self._cases_of(series, reading):
            if _instance(earlier._mapping) in uids and earlier.instances <= len(uids):
                former.append(earlier)
            elif earlier.instances > 1:
                return entries.PART_OF_SERIES
        problem = None
        added = []
        for made, case in _matched(reading.made, former):
            draft = self._as_successor(made.draft, case) if case else self._as_twin(made.draft)
            if self._trial:
                self._preview(series, reading, made, draft, is_known=case is not None)
                continue
            redone = case is not None and _differs(case, reading, draft)
            if case and redone:
                self._delete(case)
            [outcome] = self._drafter.insert(self._connection, [draft], self._job_id)
            if isinstance(outcome, CasekinError):
                problem = Notice(outcome.code, outcome.message)
            elif outcome:
                self._note_origin(series, reading, made, draft, case)
                self.counts["redone" if redone else "added"] += 1
                added += [] if case and case.outline == reading.outline else [draft.name]
            else:
                self.counts["unchanged"] += 1
        if not self._trial and reading.problem in (None, INCOMPLETE):
            for earlier in former:
                self._delete(earlier)
        label_cases(self._connection, self._owner, added)
        return problem

    def _cases_of(self, series: Series, reading: Reading) -> list[Row]:
        """Those that it made before. An outline also succeeds the whole image that it is on."""
        query = WITH_ORIGINS.where(
            origins.c.series == series.entry.key, origins.c.outline.in_({reading.outline, ""})
        )
        drawn_on = {_instance(made.draft.columns) for made in reading.made}
        return [
            case
            for case in self._connection.execute(query.order_by(cases.c.id))
            if case.outline == reading.outline
            or case.instances > 1
            or _instance(case._mapping) in drawn_on
        ]

    def _as_successor(self, draft: Draft, case: Row) -> Draft:
        """It keeps the id, and whatever the case has been told since."""
        return replace(
            draft,
            name=case.name,
            label=case.label or draft.label,
            metadata=draft.metadata | case.metadata,
        )

    def _as_twin(self, draft: Draft) -> Draft:
        """The same lesion may have come by another way, under an id of its sender's."""
        query = (
            sa.select(cases)
            .outerjoin(patients)
            .where(
                cases.c.collection_id == self._owner,
                cases.c.fingerprint == draft.columns["fingerprint"],
                patients.c.pseudonym == draft.pseudonym,
            )
        )
        twin = self._connection.execute(query).first()
        return self._as_successor(draft, twin) if twin else draft

    def _preview(
        self, series: Series, reading: Reading, made: Made, draft: Draft, *, is_known: bool
    ) -> None:
        matching = series.labels.matching(
            identifiers_of(draft.pseudonym, draft.columns["identifiers"])
        )
        about = about_region(
            matching, reading.outline, draft.columns["region"]["name"], made.asked_as
        )
        self._mark([label.id for label in about], None)
        new = not is_known and self._drafter.check(self._connection, [draft]) == [True]
        for row in (label.row for label in about):
            draft = replace(draft, name=row.id or draft.name, label=row.label or draft.label)
        entry = self._rows.get(reading.entry_id, series.entry)
        self.said.append(preview(entries.name_of(entry), draft, new=new))
        self.counts["added" if new else "unchanged"] += 1

    def _note_origin(
        self, series: Series, reading: Reading, made: Made, draft: Draft, former: Row | None
    ) -> None:
        sent = made.draft.label and label_key(made.draft.label)
        stored = sa.select(cases.c.id).filter_by(collection_id=self._owner, name=draft.name)
        row = {
            "case_id": self._connection.scalar(stored),
            "series": series.entry.key,
            "outline": reading.outline,
            "region": made.asked_as,
            "instances": made.instances,
            "named": bool(former and former.named),
            "label_key": former.sent_label_key if former and former.label else sent,
        }
        self._connection.execute(sa.insert(origins), row)

    def _delete(self, case: Row) -> None:
        drawn_on = sa.select(outlines.c.image_id).filter_by(case_id=case.id)
        self.released_images += self._connection.scalars(drawn_on)
        self._connection.execute(sa.delete(cases).filter_by(id=case.id))
        note_changes(self._connection, self._owner, [case.id], edits=1)

    def _mark(self, ids: Sequence[int], reason: Notice | None, **columns: object) -> None:
        entries.mark(self._connection, self._trial, ids, reason, **columns)


def _matched(made: Sequence[Made], former: list[Row]) -> list[tuple[Made, Row | None]]:
    """Each new case with the former one that it redoes, which is taken out of `former`."""
    found: dict[int, Row] = {}
    for likeness in _LIKENESSES:
        for place, new in enumerate(made):
            wanted = likeness(new.draft.columns)
            alike = (case for case in former if likeness(case._mapping) == wanted)
            if place not in found and (case := next(alike, None)):
                found[place] = case
                former.remove(case)
    unmatched = (place for place in range(len(made)) if place not in found)
    for case, place in zip([case for case in former if not case.outline], unmatched, strict=False):
        found[place] = case
        former.remove(case)
    return [(new, found.get(place)) for place, new in enumerate(made)]


def _instance(columns: Any) -> str:
    return str(columns["identifiers"].get("instance_uid", ""))


def _differs(case: Row, reading: Reading, draft: Draft) -> bool:
    new = (reading.outline, draft.columns["fingerprint"], draft.columns["region"])
    return (case.outline, case.fingerprint, case.region) != new

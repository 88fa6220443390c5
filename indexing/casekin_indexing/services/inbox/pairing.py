"""Which series each outline was drawn on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from casekin_indexing.services.inbox.entries import seen_by
from casekin_indexing.storage.database import Row, in_chunks
from casekin_indexing.storage.pacs_tables import arrivals, instances


def related(
    connection: sa.Connection, collection_id: int, trial: str, patients: Collection[str | None]
) -> list[Row]:
    """The series and outlines that may be these patients'. An unknown patient may be anyone."""
    query = sa.select(arrivals).where(seen_by(collection_id, trial), arrivals.c.kind != "label")
    queries = [query]
    if None not in patients:
        known = (query.where(arrivals.c.patient.in_(chunk)) for chunk in in_chunks(list(patients)))
        queries = [query.where(arrivals.c.patient.is_(None)), *known]
    rows = sorted((row for each in queries for row in connection.execute(each)), key=_real_first)
    return list({row.key: row for row in rows}.values())


def pair(connection: sa.Connection, entries: Sequence[Row]) -> dict[int, int]:
    """From the id of each outline whose images are among the entries, to the id of their series.

    Images are known by their own UIDs, or else their series'. A frame of reference is shared by
    the series of a study, so it counts only for an outline that names none and fits only one.
    """
    series = {entry.id: entry for entry in entries if entry.kind == "series"}
    outlines = [entry for entry in entries if entry.kind == "outline"]
    holders: dict[tuple[str, str | None], set[int]] = defaultdict(set)
    for entry in series.values():
        holders["series", entry.identifiers.get("series_uid")].add(entry.id)
        holders["frame", entry.details["frame_of_reference"]].add(entry.id)
    for ids in in_chunks(list(series) if outlines else []):
        held = sa.select(instances.c.uid, instances.c.arrival_id)
        for uid, arrival_id in connection.execute(held.where(instances.c.arrival_id.in_(ids))):
            holders["image", uid].add(arrival_id)

    def votes(outline: Row, kind: str, uids: Sequence[str | None]) -> Counter[int]:
        found = (id for uid in uids if uid for id in sorted(holders.get((kind, uid), ())))
        return Counter(id for id in found if _may_be_one_patient(outline, series[id]))

    pairs = {}
    for outline in outlines:
        named = outline.details
        found = votes(outline, "image", named["images"]) or votes(
            outline, "series", named["series"]
        )
        if not named["images"] and not named["series"]:
            sharing = votes(outline, "frame", [named["frame_of_reference"]])
            found = sharing if len(sharing) == 1 else found
        if found:
            pairs[outline.id] = found.most_common(1)[0][0]
    return pairs


def _may_be_one_patient(first: Row, second: Row) -> bool:
    """Some anonymisers give every patient the same UIDs."""
    return first.patient is None or second.patient in (None, first.patient)


def _real_first(entry: Row) -> tuple[str, int]:
    """So that a dry run's own copy of an entry stands in for the real one."""
    return entry.trial, entry.id

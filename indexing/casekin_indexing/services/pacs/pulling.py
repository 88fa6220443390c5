"""The job that fetches a source's outlines, and the series that they were drawn on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.summary import Summary
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox import entries
from casekin_indexing.services.inbox.receiving import Receiver, receiving
from casekin_indexing.services.inbox.screening import Screened, is_outline
from casekin_indexing.services.pacs.dicomweb import (
    DicomWeb,
    calling,
    checked_uid,
    is_uid,
    path_of,
    value_of,
)
from casekin_indexing.services.pacs.sources import find_source
from casekin_indexing.services.steps import follow_with
from casekin_indexing.services.tasks import finishing
from casekin_indexing.storage.collections import lock_collection
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.pacs_tables import arrivals, origins
from casekin_indexing.storage.queue import Task

_OUTLINES = ("SEG", "RTSTRUCT")
_SOURCE_IS_DOWN = ("source_unreachable", "source_timed_out")


def start_pull(
    backend: Backend,
    collection: str,
    source: str,
    study_uids: Sequence[str],
    since: date | None,
    until: date | None,
) -> str:
    find_source(backend, source)
    dates = "-".join(day.isoformat().replace("-", "") if day else "" for day in (since, until))
    request = {
        "source": source,
        "studies": [checked_uid(uid) for uid in dict.fromkeys(study_uids)],
        "filters": {"StudyDate": dates} if since or until else {},
    }
    with backend.database.writing() as connection:
        owner = lock_collection(connection, collection).id
        job_id = jobs.create_job(connection, owner, "pull", request)
        backend.queue.add(connection, "pull", [request], collection_id=owner, job_id=job_id)
    return job_id


def pull(backend: Backend, task: Task) -> None:
    """The first task finds the outlines, and queues one more for each study."""
    with calling(backend, task.arguments["source"]) as web:
        if "study" in task.arguments:
            _StudyPull(backend, web, task).run()
        else:
            _find(backend, web, task)


def _find(backend: Backend, web: DicomWeb, task: Task) -> None:
    request = task.arguments
    studies: dict[str, set[str]] = defaultdict(set)
    for scope in [{"StudyInstanceUID": uid} for uid in request["studies"]] or [{}]:
        for modality in _OUTLINES:
            wanted = {"Modality": modality, "includefield": "StudyInstanceUID", **scope}
            for match in web.search("series", **wanted, **request["filters"]):
                studies[value_of(match, "StudyInstanceUID")].add(
                    value_of(match, "SeriesInstanceUID")
                )
    work = [
        {"source": request["source"], "study": study, "series": sorted(series), "number": number}
        for number, (study, series) in enumerate(studies.items(), 1)
    ]
    message = "The source has no SEG or RTSTRUCT in this study, or not the study itself."
    said = [
        jobs.Remark("skipped", f"study_uids[{place}]", "no_outline", message)
        for place, uid in enumerate(request["studies"])
        if uid not in studies
    ]
    with finishing(backend, task) as connection:
        jobs.update_job(connection, task.job_id, total=len(work), stage="pulling")
        jobs.record(connection, task.job_id, said)
        backend.queue.add(
            connection, "pull", work, collection_id=task.collection_id, job_id=task.job_id
        )
        follow_with(backend, connection, task, "join")


class _StudyPull:
    """What is wrong with a study fails that study. A source that is down fails the job."""

    def __init__(self, backend: Backend, web: DicomWeb, task: Task) -> None:
        self._backend, self._web, self._task = backend, web, task
        self._study: str = task.arguments["study"]
        self._said: list[jobs.Remark] = []
        self._patient: str | None = None
        self._unchanged = 0

    def run(self) -> None:
        backend, task = self._backend, self._task
        with receiving(backend, task.collection_id, task.job_id) as receiver:
            wanted: set[tuple[str, str]] = set()
            for series in task.arguments["series"]:
                wanted.update(self._outlines(receiver, series))
            for study, series in sorted(wanted):
                for screened in self._fetch(receiver, study, series):
                    receiver.keep(screened)
        with finishing(backend, task) as connection:
            jobs.record(connection, task.job_id, self._said, done=1, unchanged=self._unchanged)
            follow_with(backend, connection, task, "join")

    def _outlines(self, receiver: Receiver, series: str) -> Iterator[tuple[str, str]]:
        """Keep the new ones, and give the study and series of their images."""
        for screened in self._fetch(receiver, self._study, series):
            if screened.summary is None or not is_outline(screened.summary):
                continue
            self._patient = self._backend.pseudonyms.of(screened.summary.patient)
            if known := self._cases_made_from(screened.summary):
                self._unchanged += known
            else:
                receiver.keep(screened)
                yield from self._images_of(screened.summary)

    def _images_of(self, outline: Summary) -> Iterator[tuple[str, str]]:
        """They may be in another study. If the source lacks them, the outline waits for them."""
        asks = [("series", {"SeriesInstanceUID": uid}) for uid in outline.referenced_series]
        asks += [("instances", {"SOPInstanceUID": uid}) for uid in outline.referenced_instances[:1]]
        for level, wanted in asks:
            if not all(map(is_uid, wanted.values())):
                continue
            fields = "StudyInstanceUID,SeriesInstanceUID"
            for match in self._web.search(level, **wanted, includefield=fields)[:1]:
                yield value_of(match, "StudyInstanceUID"), value_of(match, "SeriesInstanceUID")

    def _fetch(self, receiver: Receiver, study: str, series: str) -> Iterator[Screened]:
        try:
            with self._backend.scratch.folder() as folder:
                for path in self._web.retrieve(path_of(study, series), folder):
                    screened = receiver.screen(path)
                    path.unlink()
                    if screened.refused:
                        self._fail(screened.refused)
                    yield screened
        except CasekinError as error:
            if isinstance(error, Outage) or error.code in _SOURCE_IS_DOWN:
                raise
            self._fail(error)

    def _cases_made_from(self, outline: Summary) -> int:
        """None count while the outline still waits, as it does for missing slices."""
        owner = self._task.collection_id
        key = entries.key_of(owner, "outline", self._patient, outline.instance_uid)
        waits = sa.exists().where(
            arrivals.c.collection_id == owner, arrivals.c.key == key, entries.IS_WAITING
        )
        query = sa.select(sa.func.count()).where(origins.c.outline == key, ~waits)
        with self._backend.database.reading() as connection:
            return connection.scalars(query).one()

    def _fail(self, error: CasekinError) -> None:
        item = f"study {self._task.arguments['number']} of the pull"
        self._said.append(jobs.Remark("failed", item, error.code, error.message, self._patient))

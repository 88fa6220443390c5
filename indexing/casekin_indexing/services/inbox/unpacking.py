"""Take a batch's loose DICOM files into the inbox."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa
from pydantic import TypeAdapter

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import LooseFile
from casekin_indexing.errors import CasekinError
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox.receiving import Receiver, receiving
from casekin_indexing.services.inbox.screening import Screened, is_outline
from casekin_indexing.services.steps import follow_with
from casekin_indexing.services.tasks import finishing
from casekin_indexing.services.uploads import archive_key
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.queue import Task
from casekin_indexing.storage.tables import remarks

LOOSE_FILES = TypeAdapter(list[LooseFile])

HIDDEN = "…"


class _Paths:
    """Exports name folders and files after the patient, and those names may not be kept."""

    def __init__(self) -> None:
        self.telling: set[str] = set()
        self._checked: set[str] = set()

    def check(self, path: str, screened: Screened) -> None:
        if summary := screened.summary:
            self._checked.update(path.split("/"))
            self.telling.update(filter(summary.identifies, path.split("/")))

    def shown(self, path: str) -> str:
        """A folder is shown only once a header from inside it has cleared its name."""
        *folders, file = path.split("/")
        parts = [*(name if name in self._checked else HIDDEN for name in folders), file]
        hide = sorted(self.telling)
        return "/".join(HIDDEN if any(word in part for word in hide) else part for part in parts)


def unpack(backend: Backend, task: Task) -> None:
    owner, files = task.collection_id, LOOSE_FILES.validate_python(task.arguments["files"])
    trial = str(task.job_id) if task.arguments["dry_run"] else ""
    paths, said = _Paths(), []
    with (
        backend.blobs.open(archive_key(owner, task.arguments["upload"])) as zipped,
        receiving(backend, owner, task.job_id, trial) as receiver,
    ):
        archive = Archive(zipped)
        for file in files:
            path = file.member.name
            screened = _screen(backend, receiver, archive, file)
            paths.check(path, screened)
            summary = screened.summary
            if error := screened.refused or screened.ignored:
                outcome: jobs.Outcome = "failed" if screened.refused else "skipped"
                patient = backend.pseudonyms.of(summary and summary.patient)
                said.append(jobs.Remark(outcome, path, error.code, error.message, patient))
            elif summary:
                label = None if summary.identifies(file.label or "") else file.label
                beside = "" if is_outline(summary) else " and the rest of its series"
                receiver.keep(screened, item=paths.shown(path) + beside, label=label)
    said = [replace(remark, item=paths.shown(remark.item)) for remark in said]
    with finishing(backend, task) as connection:
        _hide(connection, task.job_id, sorted(paths.telling))
        jobs.record(connection, task.job_id, said, done=len(files), read=len(files))
        follow_with(backend, connection, task, "join")


def _screen(backend: Backend, receiver: Receiver, archive: Archive, file: LooseFile) -> Screened:
    try:
        with backend.scratch.folder() as folder:
            return receiver.screen(archive.source((file.member,), folder))
    except Outage:
        raise
    except CasekinError as error:
        return Screened(None, refused=error)


def _hide(connection: sa.Connection, job_id: str | None, names: Sequence[str]) -> None:
    """The plan has remarked on stray files, in folders that are now known to name a patient."""
    for name in names:
        telling = sa.update(remarks).filter_by(job_id=job_id)
        connection.execute(
            telling.where(remarks.c.item.contains(f"{name}/", autoescape=True)).values(
                item=sa.func.replace(remarks.c.item, f"{name}/", f"{HIDDEN}/")
            )
        )

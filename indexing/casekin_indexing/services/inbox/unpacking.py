"""Take a batch's loose DICOM files into the inbox."""

from pydantic import TypeAdapter

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import LooseFile
from casekin_indexing.errors import CasekinError
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox.naming import hide
from casekin_indexing.services.inbox.receiving import Receiver, receiving
from casekin_indexing.services.inbox.screening import Screened, is_outline
from casekin_indexing.services.steps import follow_with
from casekin_indexing.services.tasks import finishing
from casekin_indexing.services.uploads import archive_key
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.queue import Task

LOOSE_FILES = TypeAdapter(list[LooseFile])


def unpack(backend: Backend, task: Task) -> None:
    owner, files = task.collection_id, LOOSE_FILES.validate_python(task.arguments["files"])
    trial = str(task.job_id) if task.arguments["dry_run"] else ""
    said = []
    with (
        backend.blobs.open(archive_key(owner, task.arguments["upload"])) as zipped,
        receiving(backend, owner, task.job_id, trial) as receiver,
    ):
        archive = Archive(zipped)
        for file in files:
            screened = _screen(backend, receiver, archive, file)
            summary = screened.summary
            path = hide(file.member.name, summary.identity) if summary else file.member.name
            if error := screened.refused or screened.ignored:
                outcome: jobs.Outcome = "failed" if screened.refused else "skipped"
                patient = backend.pseudonyms.of(summary.patient if summary else None)
                said.append(jobs.Remark(outcome, path, error.code, error.message, patient))
            elif summary:
                label = None if summary.identifies(file.label or "") else file.label
                beside = "" if is_outline(summary) else " and the rest of its series"
                receiver.keep(screened, item=path + beside, label=label)
    with finishing(backend, task) as connection:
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

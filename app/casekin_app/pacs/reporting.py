"""A search that asks for its result to go back into the query's study."""

from contextlib import ExitStack

from casekin_app.access import Visit
from casekin_app.forms import as_source
from casekin_app.pacs.fetching import Fetcher
from casekin_app.query_forms import SearchForm
from casekin_app.schemas.pacs import StoredReport
from casekin_indexing.errors import CasekinError
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.pacs.reporting import findings_of, send_report
from casekin_indexing.services.search import Answer


def require_reportable(visit: Visit, form: SearchForm) -> None:
    """A report adds to a patient's record, which a key that only reads may not do."""
    if form.report:
        visit.caller.require(["write"])
        if not form.source:
            message = "A report goes into the query's study, so search by its source and UIDs."
            raise CasekinError("invalid_request", message)


def report_back(
    backend: Backend, pacs: Fetcher, collection: str, form: SearchForm, answer: Answer
) -> StoredReport:
    assert form.source
    findings = findings_of(collection, answer)
    _, mask = pacs.pair(form, None, next(iter(form.mask), None))
    with ExitStack() as stack:
        outline = stack.enter_context(as_source(backend, mask)) if mask else None
        images = pacs.images_in_source(form)
        report = send_report(backend, form.source, images, outline, form.selection(), findings)
    return StoredReport.model_validate(report)

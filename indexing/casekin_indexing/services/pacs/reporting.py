"""Send a search's result back into the query's study, and follow its references to cases."""

from pathlib import Path

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.imaging.source import Source
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.catalogue import CASES
from casekin_indexing.services.pacs.dicomweb import calling
from casekin_indexing.services.pacs.findings import Findings, Likelihood, Report, report_of
from casekin_indexing.services.search import Answer
from casekin_indexing.storage.collections import find_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.tables import cases

MOST_REFERENCES = 100

_NAMES_CASES = "already_indexed"


def findings_of(collection: str, answer: Answer) -> Findings:
    if answer.model is None:
        message = "The collection has no searchable case yet, so there is nothing to report."
        raise CasekinError("nothing_to_report", message, Fault.CONFLICT)
    [searched] = answer.searched
    return Findings(
        section=searched.section,
        area_mm2=searched.region["area_mm2"],
        collection=collection,
        model=f"{answer.model.version} ({answer.model.recipe['name']})",
        differential=[Likelihood(row.label, row.probability) for row in answer.differential],
        references=[hit.case.id for hit in answer.hits[:MOST_REFERENCES]],
        warnings=[notice.message for notice in answer.warnings if notice.code != _NAMES_CASES],
    )


def send_report(
    backend: Backend,
    source: str,
    images: Path,
    mask: Source | None,
    selection: Selection,
    findings: Findings,
) -> Report:
    """The report holds the query's patient, so it goes to their PACS and is not kept."""
    report = backend.sandbox.run(report_of, images, mask, selection, findings)
    with calling(backend, source) as web:
        web.store(report.file)
    return report


def referenced_case(backend: Backend, collection: str, reference: int) -> Row:
    with backend.database.reading() as connection:
        ours = cases.c.collection_id == find_collection(connection, collection).id
        case = connection.execute(CASES.where(ours, cases.c.id == reference)).first()
    if case is None:
        message = f"No case has the reference {reference}. It may have been deleted or redone."
        raise CasekinError("case_not_found", message, Fault.MISSING)
    return case

"""Scoring recipes on a collection, reading the report, and comparing collections."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from casekin_app.access import WRITE, CollectionName, Member
from casekin_app.replies import accepted
from casekin_app.resources import Services
from casekin_app.routes.jobs import JobId, permitted_job
from casekin_app.schemas.evaluations import (
    Comparison,
    Evaluation,
    NewComparison,
    NewEvaluation,
    RankTest,
)
from casekin_app.schemas.jobs import Job
from casekin_indexing.services.evaluation.comparison import compare, result_of
from casekin_indexing.services.evaluation.design import Design
from casekin_indexing.services.evaluation.job import request_evaluation

router = APIRouter(tags=["evaluations"])


@router.post("/collections/{name}/evaluations", status_code=202, dependencies=[WRITE])
def evaluate_recipes(
    services: Services, name: CollectionName, response: Response, body: NewEvaluation | None = None
) -> Job:
    """Cross-validate recipes, fitting everything inside each fold. The live model is untouched."""
    body = body or NewEvaluation()
    design = Design(**body.model_dump(exclude={"recipes"}))
    job_id = request_evaluation(services.backend, name, body.recipes, design)
    return accepted(services.backend, response, job_id)


@router.get("/jobs/{id}/scores")
def read_scores(services: Services, visit: Member, id: JobId) -> Evaluation:
    """A finished evaluation's `result`, on its own."""
    return Evaluation.model_validate(result_of(permitted_job(services, visit, id)))


@router.get("/jobs/{id}/report", response_class=HTMLResponse)
def read_report(services: Services, visit: Member, id: JobId) -> HTMLResponse:
    """A finished evaluation as one HTML file with charts, which loads nothing and runs nothing."""
    from casekin_app.reports.page import POLICY, report_page  # Matplotlib is slow to import.

    job = permitted_job(services, visit, id)
    page = report_page(Evaluation.model_validate(result_of(job)), job.collection, job.finished_at)
    policy = f"{POLICY}; frame-ancestors 'none'"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


@router.post("/comparisons")
def compare_evaluations(services: Services, visit: Member, body: NewComparison) -> Comparison:
    """Rank recipes over several collections, with Friedman's and Nemenyi's tests."""
    from casekin_app.reports.rank_diagram import rank_diagram

    jobs = [permitted_job(services, visit, job_id) for job_id in body.jobs]
    test = RankTest.model_validate(compare(jobs, body.measure))
    return Comparison(**dict(test), diagram=rank_diagram(test))

"""Search by example, and the calls that explain its answers."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from casekin_app.access import CollectionName, Reader, Visit
from casekin_app.forms import MULTIPART
from casekin_app.pacs.fetching import Pacs
from casekin_app.pacs.reporting import report_back, require_reportable
from casekin_app.query_forms import QueryForm, SearchForm
from casekin_app.replies import case_fields, model_reply, outlined
from casekin_app.resources import IN_TURN, Services
from casekin_app.routes.pictures import picture_of
from casekin_app.schemas import search as schemas
from casekin_app.schemas.common import Notice
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.comparing import compare_outlines
from casekin_indexing.services.hits import Hit
from casekin_indexing.services.search import Answer

router = APIRouter(prefix="/collections/{name}", tags=["search"], dependencies=[IN_TURN])


class ComparisonForm(QueryForm):
    other: str
    """The id of the stored case to compare with."""


@router.post("/search")
def search(
    services: Services,
    visit: Reader,
    pacs: Pacs,
    name: CollectionName,
    form: Annotated[SearchForm, MULTIPART],
) -> schemas.SearchResult:
    """The cases most like a lesion, and what it may be. The query is not kept."""
    backend = services.backend
    require_reportable(visit, form)
    answer = services.searcher.search(name, form.query(backend, pacs), form.ranking())
    differential = [
        schemas.DifferentialRow(
            label=row.label,
            probability=row.probability,
            prevalence=row.prevalence,
            nearest=schemas.Neighbour(**_neighbour(backend, visit, name, row.nearest))
            if row.nearest
            else None,
        )
        for row in answer.differential
    ]
    return schemas.SearchResult(
        hits=_hits(backend, visit, name, answer),
        differential=differential,
        emphasis=answer.emphasis,
        report=report_back(backend, pacs, name, form, answer) if form.report else None,
        **_context(answer),
    )


@router.post("/classify")
def classify(
    services: Services,
    visit: Reader,
    pacs: Pacs,
    name: CollectionName,
    form: Annotated[QueryForm, MULTIPART],
) -> schemas.Classification:
    """The label that the recipe's classifier gives a lesion, and why."""
    verdict = services.searcher.classify(name, form.query(services.backend, pacs))
    return schemas.Classification(
        label=next(iter(verdict.scores)),
        classifier=verdict.classifier,
        scores=verdict.scores,
        reason=verdict.reason,
        neighbours=_hits(services.backend, visit, name, verdict.answer),
        **_context(verdict.answer),
    )


@router.post("/outline-difference", response_class=Response, responses=picture_of("png"))
def outline_difference(
    services: Services,
    visit: Reader,
    pacs: Pacs,
    name: CollectionName,
    form: Annotated[ComparisonForm, MULTIPART],
) -> Response:
    """Two outlines side by side, with the stretch that makes them differ in colour."""
    picture, case_ids = compare_outlines(
        services.backend, name, form.query(services.backend, pacs), form.other
    )
    visit.saw(*case_ids)
    return Response(picture, media_type="image/png")


@router.get("/map")
def read_map(
    services: Services,
    visit: Reader,
    name: CollectionName,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 2000,
) -> schemas.CollectionMap:
    """A sample of the cases on a plane, where near means alike. Searches place queries on it."""
    model, placed = services.searcher.map(name, limit)
    points = [
        schemas.MapPoint(id=case.name, label=case.label, position=(x, y)) for case, (x, y) in placed
    ]
    return schemas.CollectionMap(points=points, model=model_reply(model) if model else None)


def _hits(backend: Backend, visit: Visit, name: str, answer: Answer) -> list[schemas.Hit]:
    return [
        schemas.Hit(rank=rank, **_neighbour(backend, visit, name, hit))
        for rank, hit in enumerate(answer.hits, 1)
    ]


def _neighbour(backend: Backend, visit: Visit, name: str, hit: Hit) -> dict[str, Any]:
    return {
        **case_fields(backend, visit, name, hit.case),
        "distance": hit.distance,
        "closeness": hit.closeness,
    }


def _context(answer: Answer) -> dict[str, Any]:
    first, *others = (outlined(each.region, each.section.mask) for each in answer.searched)
    return {
        "query": schemas.Searched(**dict(first), others=others, position=answer.position),
        "warnings": [Notice.model_validate(notice) for notice in answer.warnings],
        "model": model_reply(answer.model) if answer.model else None,
    }

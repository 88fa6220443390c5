"""Cases, descriptors, hits and scores as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from casekin_app.access import SEARCH, CollectionName
from casekin_app.forms import json_object
from casekin_app.resources import IN_TURN, Services
from casekin_app.routes.evaluations import read_scores
from casekin_app.routes.search import search
from casekin_app.schemas.evaluations import Evaluation
from casekin_app.schemas.search import SearchResult
from casekin_app.spreadsheets import csv_chunks
from casekin_indexing.services import exporting
from casekin_indexing.services.collections import overview
from casekin_indexing.storage.database import Row

_WHO = ("id", "label", "patient")
_REGION = ("slice", "voxels", "volume_ml", "area_px", "area_mm2", "mean_intensity", "spacing_mm")
_REGION_HEADER = [f"region.{name}" for name in _REGION]


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


router = APIRouter(tags=["exports"], default_response_class=CsvResponse)

Filter = Annotated[str | None, Query(description="JSON, as in a search.")]


@router.get("/collections/{name}/cases.csv", dependencies=[SEARCH])
def export_cases(services: Services, name: CollectionName, filter: Filter = None) -> CsvResponse:
    """A row for each case: its label, patient, measurements and metadata."""
    pages = exporting.case_pages(services.backend, name, json_object(filter, "filter"))
    fields = overview(services.backend, name).fields
    rows = (
        [*_who(case), *map(case.region.get, _REGION), case.problem, *map(case.metadata.get, fields)]
        for page in pages
        for case in page
    )
    header = [*_WHO, *_REGION_HEADER, "problem"]
    return _table("cases", [*header, *_metadata_header(fields)], rows)


@router.get("/collections/{name}/descriptors.csv", dependencies=[SEARCH])
def export_descriptors(
    services: Services,
    name: CollectionName,
    descriptor: Annotated[str | None, Query(description="One of them, such as `zernike`.")] = None,
    filter: Filter = None,
) -> CsvResponse:
    """A row for each described case, with the values of the live model's descriptors."""
    backend = services.backend
    blocks = exporting.live_blocks(backend, name, descriptor)
    pages = exporting.case_pages(backend, name, json_object(filter, "filter"))

    def rows() -> Iterator[list[object]]:
        for page in pages:
            for case, values in exporting.described(backend, blocks, page):
                row = _who(case)
                for block, each in zip(blocks, values, strict=True):
                    if len(each) <= block.width:  # Or it came after the header was sent.
                        row += [*each, *[None] * (block.width - len(each))]
                if len(row) == len(header):
                    yield row

    header = [*_WHO, *(f"{b.name}.{n}" for b in blocks for n in range(1, b.width + 1))]
    return _table("descriptors", header, rows())


@router.post("/collections/{name}/search.csv", dependencies=[IN_TURN])
def export_hits(result: Annotated[SearchResult, Depends(search)]) -> CsvResponse:
    """A search, with a row for each hit."""
    aspects = sorted({aspect for hit in result.hits for aspect in hit.closeness})
    fields = sorted({field for hit in result.hits for field in hit.metadata})
    rows = (
        [
            *(hit.rank, hit.id, hit.label, hit.patient, hit.distance),
            *map(hit.closeness.get, aspects),
            *(getattr(hit.region, name) for name in _REGION),
            *map(hit.metadata.get, fields),
        ]
        for hit in result.hits
    )
    header = ["rank", *_WHO, "distance", *(f"closeness.{aspect}" for aspect in aspects)]
    return _table("hits", [*header, *_REGION_HEADER, *_metadata_header(fields)], rows)


@router.get("/jobs/{id}/scores.csv")
def export_scores(evaluation: Annotated[Evaluation, Depends(read_scores)]) -> CsvResponse:
    """An evaluation, with a row for each figure of each recipe: overall, by label and by fold."""
    return _table("scores", ["recipe", "part", "name", "figure", "value"], _scores(evaluation))


def _scores(evaluation: Evaluation) -> Iterator[list[object]]:
    for recipe, scores in evaluation.recipes.items():
        parts = [
            ("overall", None, scores),
            *(("label", *named) for named in scores.labels.items()),
            *(("fold", *named) for named in scores.folds.items()),
            ("check", "shuffled", scores.shuffled),
            ("check", "blanked", scores.blanked),
            ("check", "size_only", evaluation.size_only),
        ]
        for part, name, figures in parts:
            for figure, value in _figures(figures.model_dump() if figures else {}):
                yield [recipe, part, name, figure, value]


def _figures(document: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    """The single numbers. Curves and matrices are in the JSON."""
    for name, value in document.items():
        if isinstance(value, int | float):
            yield name, value
        elif value and name.endswith("_interval"):
            stem = name.removesuffix("_interval")
            yield from zip((f"{stem}_low", f"{stem}_high"), value, strict=True)
        elif name == "precision_at":
            yield from ((f"{name}_{k}", each) for k, each in value.items() if each is not None)
        elif value and name == "calibration":
            yield "ece", value["ece"]


def _who(case: Row) -> list[object]:
    return [case.name, case.label, case.patient]


def _metadata_header(fields: Iterable[str]) -> list[str]:
    """With a prefix, since a field may be called `rank` or `problem`."""
    return [f"metadata.{field}" for field in fields]


def _table(name: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> CsvResponse:
    saved_as = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return CsvResponse(csv_chunks(header, rows), headers=saved_as)

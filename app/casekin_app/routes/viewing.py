"""Decoded pixels and outlines, for a viewer that scrolls and windows on its own."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from casekin_app import synthetic
from casekin_app.access import SEARCH_OR_WRITE, CaseId, CollectionName, Reader
from casekin_app.forms import MULTIPART, ImageForm, OneImage, as_source
from casekin_app.pacs.fetching import Pacs
from casekin_app.resources import IN_TURN, Services
from casekin_app.schemas.common import Notice, Page
from casekin_app.schemas.viewing import ImageNotes, Sample, SliceOutline, TracedRegion, Tracing
from casekin_indexing.arrays import Array
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.imaging.notation import parse_selection
from casekin_indexing.imaging.nrrd_writing import nrrd_parts
from casekin_indexing.imaging.outline import rings
from casekin_indexing.imaging.pictures import mask_png, robust_window
from casekin_indexing.imaging.read import read_volume
from casekin_indexing.services import catalogue
from casekin_indexing.services.measuring import measure

router = APIRouter(tags=["images"], dependencies=[SEARCH_OR_WRITE, IN_TURN])

_NRRD_TYPE = "application/x-nrrd"
_NRRD: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "An uncompressed NRRD file. Its header's key `casekin` holds JSON: the "
        "`slices`' numbers, the `slice` and `window` to show first, the `patient`'s pseudonym, "
        "`metadata`, `warnings`, and a stored case's `region` as `POST /v1/outlines` gives one.",
        "content": {_NRRD_TYPE: {}},
    }
}
_SAMPLE_PATIENTS = range(1002, 1008)  # Two of each kind, and none of the demo's.


class PixelsForm(OneImage):
    spacing_mm: str | None = None
    """One number, or `row,column`. It overrides the file's."""
    frame: str | None = None
    """Of 4-D data, from 0."""


@router.post("/pixels", response_class=StreamingResponse, responses=_NRRD)
def decode_image(
    services: Services, pacs: Pacs, form: Annotated[PixelsForm, MULTIPART]
) -> StreamingResponse:
    """Every slice of an image as Casekin shows it, at full depth. The image is not kept.

    One slice of the reply, under the same header, can stand for the image in later calls. Send a
    search the `patient` and `metadata` too.
    """
    backend = services.backend
    selection = parse_selection(
        form.model_dump(exclude=set(OneImage.model_fields), exclude_none=True)
    )
    with as_source(backend, pacs.image(form, form.image)) as source:
        volume = backend.sandbox.run(read_volume, source, selection)
    first = volume.slices // 2
    notes = ImageNotes(
        slices=list(range(volume.slices)),
        slice=first,
        window=robust_window(volume.pixels[first]),
        patient=backend.pseudonyms.of(volume.patient),
        metadata=dict(volume.metadata),
        warnings=tuple(map(Notice.model_validate, volume.warnings)),
    )
    return _nrrd(list(volume.pixels), volume.spacing_mm, volume.calibrated, notes)


@router.get(
    "/collections/{name}/pixels/{id:path}", response_class=StreamingResponse, responses=_NRRD
)
def read_pixels(
    services: Services, visit: Reader, name: CollectionName, id: CaseId
) -> StreamingResponse:
    """The stored slices of a case, at full depth, with its outline on each."""
    case, numbers = catalogue.read_case(services.backend, name, id)
    sections = {n: catalogue.read_section(services.backend, name, id, n)[1] for n in numbers}
    visit.saw(case.id)
    notes = ImageNotes(
        slices=list(sections),
        slice=case.region["slice"],
        window=robust_window(sections[case.region["slice"]].pixels),
        patient=case.patient,
        metadata=case.metadata,
        region=_traced(case.region, sections.values()),
    )
    planes = [section.pixels for section in sections.values()]
    return _nrrd(planes, case.spacing_mm, case.calibrated, notes)


@router.post("/outlines")
def trace_regions(services: Services, pacs: Pacs, form: Annotated[ImageForm, MULTIPART]) -> Tracing:
    """Each region of a mask, outlined on every slice that it touches. Nothing is kept."""
    lesions = form.lesions(services.backend, pacs)
    distinct = dict.fromkeys(notice for lesion in lesions for notice in lesion.warnings)
    return Tracing(
        regions=[_traced(measure(lesion), lesion.sections) for lesion in lesions],
        warnings=list(map(Notice.model_validate, distinct)),
    )


@router.get("/samples")
def list_samples() -> Page[Sample]:
    """Lesions to try, drawn from formulas and from no patient."""
    return _samples()


@cache
def _samples() -> Page[Sample]:
    return Page(
        items=[
            Sample(
                label=sample.label,
                spacing_mm=synthetic.SPACING_MM,
                image_png=b64encode(sample.image).decode(),
                mask_png=b64encode(sample.mask).decode(),
            )
            for sample in map(synthetic.draw, _SAMPLE_PATIENTS)
        ]
    )


def _traced(region: Mapping[str, Any], sections: Iterable[Section]) -> TracedRegion:
    outlines = [
        SliceOutline(
            slice=section.number,
            outline=[ring.tolist() for ring in rings(section.mask)],
            mask_png=b64encode(mask_png(section.mask)).decode(),
        )
        for section in sections
    ]
    return TracedRegion(**region, outlines=outlines)


def _nrrd(
    planes: Sequence[Array], spacing_mm: float | None, calibrated: bool, notes: ImageNotes
) -> StreamingResponse:
    line = json.dumps(notes.model_dump(mode="json"), separators=(",", ":"))  # In ASCII.
    parts = nrrd_parts(planes, spacing_mm, calibrated, {"casekin": line})
    return StreamingResponse(parts, media_type=_NRRD_TYPE)

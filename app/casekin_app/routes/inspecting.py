"""Looking at an image without storing or searching it."""

from base64 import b64encode
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter

from casekin_app.access import SEARCH_OR_WRITE
from casekin_app.forms import MULTIPART, ImageForm, OneImage, SelectionForm, lesions_in, only_lesion
from casekin_app.pacs.fetching import Pacs
from casekin_app.replies import outlined
from casekin_app.resources import IN_TURN, Services
from casekin_app.schemas.cases import Inspection, OutlinedRegion, Segmentation
from casekin_app.schemas.common import Notice
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.imaging.pictures import mask_png
from casekin_indexing.services.measuring import measure

router = APIRouter(tags=["images"], dependencies=[SEARCH_OR_WRITE, IN_TURN])


class PromptForm(SelectionForm, OneImage):
    """An image, and where its lesion is."""


@router.post("/inspect")
def inspect(services: Services, pacs: Pacs, form: Annotated[ImageForm, MULTIPART]) -> Inspection:
    """How Casekin reads an image and its mask: each region, its size and the slices chosen."""
    lesions = form.lesions(services.backend, pacs)
    regions = [_outlined(lesion) for lesion in lesions]
    return Inspection(
        regions=regions, metadata=dict(lesions[0].metadata), warnings=_warnings(lesions)
    )


@router.post("/segment")
def segment(services: Services, pacs: Pacs, form: Annotated[PromptForm, MULTIPART]) -> Segmentation:
    """Outline a lesion from a point, a box or strokes. To correct it, add strokes and ask again."""
    selection = form.selection()
    if (prompt := selection.prompt) is None:
        raise CasekinError(
            "prompt_required", "Say where the lesion is, with a point, a box or strokes."
        )
    if prompt.segmenter is None and not prompt.polygon:
        selection = replace(selection, prompt=replace(prompt, segmenter="default"))
    image = pacs.image(form, form.image)
    lesion = only_lesion(lesions_in(services.backend, image, None, selection))
    mask = b64encode(mask_png(lesion.described_sections[0].mask)).decode()
    return Segmentation(region=_outlined(lesion), mask_png=mask, warnings=_warnings([lesion]))


def _outlined(lesion: Lesion) -> OutlinedRegion:
    return outlined(measure(lesion), lesion.described_sections[0].mask)


def _warnings(lesions: list[Lesion]) -> list[Notice]:
    distinct = dict.fromkeys(notice for lesion in lesions for notice in lesion.warnings)
    return [Notice.model_validate(notice) for notice in distinct]

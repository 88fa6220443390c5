"""Pictures of stored cases. They are drawn when asked for, and never kept."""

from base64 import b64encode
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from casekin_app.access import CaseId, CollectionName, Reader
from casekin_app.resources import Services
from casekin_app.schemas.common import Page, Request
from casekin_app.schemas.viewing import Thumbnail, ThumbnailChoice
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.pictures import mask_png, render
from casekin_indexing.services.catalogue import read_section

router = APIRouter(prefix="/collections/{name}", tags=["pictures"])


def picture_of(*formats: str) -> dict[int | str, dict[str, Any]]:
    return {
        200: {"description": "The picture.", "content": {f"image/{each}": {} for each in formats}}
    }


class SliceChoice(Request):
    slice: int | None = Field(None, ge=0, lt=2**31)
    """By default, the most representative."""


class View(SliceChoice):
    outline: bool = True
    crop: bool = False
    """Show the region and its surroundings alone."""
    size: int | None = Field(None, ge=16, le=8192)
    """The most pixels along the longer side."""
    low: float | None = None
    """With `high`, the values shown as black and white."""
    high: float | None = None
    format: Literal["png", "jpeg"] = "png"


_THUMBNAIL = View(slice=None, crop=True, size=256, format="jpeg")


@router.get("/pictures/{id:path}", response_class=Response, responses=picture_of("png", "jpeg"))
def read_picture(
    services: Services,
    visit: Reader,
    name: CollectionName,
    id: CaseId,
    view: Annotated[View, Query()],
) -> Response:
    """A slice of a case, with its outline."""
    window = None
    if view.low is not None or view.high is not None:
        if view.low is None or view.high is None or view.low >= view.high:
            raise CasekinError(
                "invalid_request", "A window needs both low and high, with low the smaller."
            )
        window = (view.low, view.high)
    case, section = read_section(services.backend, name, id, view.slice)
    visit.saw(case.id)
    picture = render(
        section.pixels,
        mask=section.mask,
        outline=view.outline,
        window=window,
        crop=view.crop,
        max_side=view.size,
        encoding=view.format,
    )
    return Response(picture, media_type=f"image/{view.format}")


@router.post("/thumbnails")
def read_thumbnails(
    services: Services, visit: Reader, name: CollectionName, body: ThumbnailChoice
) -> Page[Thumbnail]:
    """The thumbnails of several cases in one call. An id that names no case is left out."""
    items = []
    for id in dict.fromkeys(body.ids):
        try:
            picture = read_picture(services, visit, name, id, _THUMBNAIL)
        except CasekinError as error:
            if error.code != "case_not_found":
                raise
        else:
            items.append(Thumbnail(id=id, jpeg=b64encode(picture.body).decode()))
    return Page(items=items)


@router.get("/masks/{id:path}", response_class=Response, responses=picture_of("png"))
def read_mask(
    services: Services,
    visit: Reader,
    name: CollectionName,
    id: CaseId,
    choice: Annotated[SliceChoice, Query()],
) -> Response:
    """A case's region on one slice, white on black."""
    case, section = read_section(services.backend, name, id, choice.slice)
    visit.saw(case.id)
    return Response(mask_png(section.mask), media_type="image/png")

"""The multipart forms that carry images, and reading what they hold."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import Form, UploadFile
from pydantic import Field

from casekin_app.pacs.fetching import Fetcher, Given, ImageInSource, PairInSource
from casekin_app.schemas.common import Request
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.imaging.notation import parse_selection
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.selection import Segmenter, Selection
from casekin_indexing.imaging.source import Source
from casekin_indexing.limits import MIB
from casekin_indexing.services.backend import Backend

MULTIPART = Form(media_type="multipart/form-data")
JsonText = Annotated[str, Field(json_schema_extra={"contentMediaType": "application/json"})]

_IN_MEMORY_BYTES = 8 * MIB


class SelectionForm(Request):
    """What may go with any image. x is the column and y the row, from 0."""

    box: str | None = None
    """`x0,y0,x1,y1`. It is the region itself, unless `segmenter` is given."""
    point: str | None = None
    """`x,y` inside the lesion, which is then outlined automatically."""
    polygon: str | None = None
    """`x,y,x,y,…` or `[[x,y],…]`."""
    strokes: str | None = None
    """`[[[x,y],…],…]`: lines drawn inside the lesion."""
    background_strokes: str | None = None
    """Lines drawn outside it, to correct an outline."""
    segmenter: Segmenter | None = None
    spacing_mm: str | None = None
    """One number, or `row,column`. It overrides the file's."""
    slice: str | None = None
    """Of a volume, from 0."""
    frame: str | None = None
    """Of 4-D data, from 0."""
    region: str | None = None
    """A label value or a segment's name, where the mask holds several."""

    def selection(self) -> Selection:
        return parse_selection(
            self.model_dump(include=set(SelectionForm.model_fields), exclude_none=True)
        )


class OneImage(ImageInSource):
    image: UploadFile | None = None
    """PNG, JPEG, TIFF, DICOM, NIfTI, NRRD, or a ZIP of one DICOM series."""


class ImageForm(SelectionForm, PairInSource, OneImage):
    mask: UploadFile | None = None
    """A picture, a volume, a DICOM SEG or an RTSTRUCT."""

    def lesions(self, backend: Backend, pacs: Fetcher) -> list[Lesion]:
        selection = self.selection()
        return lesions_in(backend, *pacs.pair(self, self.image, self.mask), selection)


def lesions_in(
    backend: Backend, image: Given, mask: Given | None, selection: Selection
) -> list[Lesion]:
    with as_source(backend, image) as pixels, ExitStack() as stack:
        outline = stack.enter_context(as_source(backend, mask)) if mask else None
        return backend.sandbox.run(read_lesions, pixels, outline, selection)


def only_lesion(lesions: list[Lesion]) -> Lesion:
    if len(lesions) > 1:
        names = tuple(lesion.name for lesion in lesions)
        message = f"The mask holds several regions. Name one as `region`: {', '.join(names)}."
        raise CasekinError("ambiguous_region", message, choices=names)
    return lesions[0]


@contextmanager
def as_source(backend: Backend, upload: Given) -> Iterator[Source]:
    """The bytes of a small file, or a copy of a large one that a decoding process can open."""
    if isinstance(upload, Path):
        yield upload
        return
    upload.file.seek(0)
    if (upload.size or 0) <= _IN_MEMORY_BYTES:
        yield upload.file.read()
        return
    with backend.scratch.folder() as folder:
        with (folder / "upload").open("wb") as copy:
            shutil.copyfileobj(upload.file, copy, MIB)
        yield folder / "upload"


def json_object(text: str | None, field: str) -> dict[str, Any]:
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise CasekinError("invalid_request", f"{field} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise CasekinError(
            "invalid_request", f'{field} must be a JSON object, such as {{"name": "value"}}.'
        )
    return value

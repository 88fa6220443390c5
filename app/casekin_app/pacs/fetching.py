"""A form's image and mask, from its own files or by their UIDs from a source."""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, TypeAlias

from fastapi import Depends, Request, UploadFile
from starlette.concurrency import run_in_threadpool

from casekin_app.schemas.common import Request as Fields
from casekin_indexing.errors import CasekinError
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.keys import Caller
from casekin_indexing.services.pacs.dicomweb import calling, path_of

Given: TypeAlias = UploadFile | Path


class ImageInSource(Fields):
    source: str | None = None
    """In place of `image`: a PACS that has it. The key needs the scope `identifiers`."""
    study_uid: str | None = None
    series_uid: str | None = None
    instance_uid: str | None = None
    """To fetch one instance, and not its whole series."""

    @property
    def names_source(self) -> bool:
        return any((self.source, self.study_uid, self.series_uid, self.instance_uid))


class PairInSource(ImageInSource):
    mask_series_uid: str | None = None
    """In place of `mask`: a SEG or an RTSTRUCT in the same study."""
    mask_instance_uid: str | None = None
    """Which one, where that series holds several."""

    @property
    def names_mask(self) -> bool:
        return bool(self.mask_series_uid or self.mask_instance_uid)


class Fetcher:
    """What it fetches lasts as long as the request, and is fetched once."""

    def __init__(self, backend: Backend, caller: Caller) -> None:
        self._backend, self._caller = backend, caller
        self.folders = ExitStack()
        self.fetched: dict[str, Path] = {}

    def image(self, form: ImageInSource, upload: UploadFile | None) -> Given:
        if (upload is not None) == form.names_source:
            raise _invalid("Send either an image, or a source with study_uid and series_uid.")
        return upload or self.images_in_source(form)

    def pair(
        self, form: PairInSource, image: UploadFile | None, mask: UploadFile | None
    ) -> tuple[Given, Given | None]:
        if not form.names_mask:
            return self.image(form, image), mask
        if mask is not None:
            raise _invalid("Send either a mask or mask_series_uid, not both.")
        outline = self._fetch(form, form.mask_series_uid, form.mask_instance_uid)
        return self.image(form, image), outline

    def images_in_source(self, form: ImageInSource) -> Path:
        return self._fetch(form, form.series_uid, form.instance_uid)

    def _fetch(self, form: ImageInSource, series: str | None, instance: str | None) -> Path:
        # UIDs reach any patient of the PACS, whatever the key's collections hold.
        self._caller.require(["identifiers"])
        if not (form.source and form.study_uid and series):
            raise _invalid("A file in a PACS needs its source, its study's UID and its series'.")
        path = path_of(form.study_uid, series, instance or None)
        if path not in self.fetched:
            folder = self.fetched[path] = self.folders.enter_context(self._backend.scratch.folder())
            with calling(self._backend, form.source) as web:
                list(web.retrieve(path, folder))
        return self.fetched[path]


def _invalid(message: str) -> CasekinError:
    return CasekinError("invalid_request", message)


async def _fetcher(request: Request) -> AsyncIterator[Fetcher]:
    fetcher = Fetcher(request.state.resources.backend, request.state.caller)
    try:
        yield fetcher
    finally:
        if fetcher.fetched:
            await run_in_threadpool(fetcher.folders.close)


Pacs = Annotated[Fetcher, Depends(_fetcher, scope="function")]

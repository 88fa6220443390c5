"""The forms of a search and a classification."""

from itertools import zip_longest

from fastapi import UploadFile
from pydantic import Field

from casekin_app.forms import JsonText, SelectionForm, json_object, lesions_in, only_lesion
from casekin_app.pacs.fetching import Fetcher, PairInSource
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.fields import checked_metadata
from casekin_indexing.services.queries import Query
from casekin_indexing.services.search import Ranking

MAX_IMAGES = 64


class QueryForm(SelectionForm, PairInSource):
    image: list[UploadFile] = Field(default_factory=list, max_length=MAX_IMAGES)
    """Repeat it, each time with its `mask`, for several slices of one lesion."""
    mask: list[UploadFile] = Field(default_factory=list, max_length=MAX_IMAGES)
    case: str | None = None
    """In place of an image: the id of a stored case."""
    patient: str | None = None
    """The query's patient, whose cases are left out."""
    include_same_patient: bool = False
    filter: JsonText | None = None
    """Such as `{"label": ["a", "b"], "age": {"gte": 40}}`."""
    metadata: JsonText | None = None
    """The query's own numbers, for a recipe that takes features from metadata."""

    def query(self, backend: Backend, pacs: Fetcher) -> Query:
        selection, has_mask = self.selection(), bool(self.mask) or self.names_mask
        if bool(self.image) + self.names_source + (self.case is not None) != 1:
            raise CasekinError(
                "invalid_request", "Send one of an image, a source's UIDs and a stored case's id."
            )
        if self.case is not None and (has_mask or selection != Selection()):
            raise CasekinError(
                "invalid_request",
                "A stored case is searched with its own region, so send no other.",
            )
        images = [None] if self.names_source else self.image
        if self.mask and len(self.mask) != len(images):
            message = f"Each image needs its mask, but {len(images)} came with {len(self.mask)}."
            raise CasekinError("invalid_request", message)
        return Query(
            lesions=[
                only_lesion(lesions_in(backend, *pacs.pair(self, image, mask), selection))
                for image, mask in zip_longest(images, self.mask)
            ],
            case=self.case,
            has_region=bool(has_mask or selection.prompt),
            patient=self.patient,
            metadata=checked_metadata(json_object(self.metadata, "metadata")),
            include_same_patient=self.include_same_patient,
            filter=json_object(self.filter, "filter"),
        )


class SearchForm(QueryForm):
    k: int = Field(10, ge=1, le=10_000)
    per_patient: int = Field(1, ge=0, le=10_000)
    """The most hits from one patient; 0 for no cap."""
    emphasis: float | None = Field(None, ge=0, le=1)
    """From 0, looks alone, to 1, diagnosis alone."""
    like: list[str] = Field(default_factory=list, max_length=100)
    """Ids of cases to find more like. Repeat it for several."""
    unlike: list[str] = Field(default_factory=list, max_length=100)
    """Ids of cases to find fewer like."""
    sort_by: str | None = None
    """Order the hits by one aspect of their `closeness`, such as `shape`."""
    report: bool = False
    """With `source`: store the result in the query's study. The key needs the scope `write`."""

    def ranking(self) -> Ranking:
        return Ranking(
            k=self.k,
            per_patient=self.per_patient,
            emphasis=self.emphasis,
            like=self.like,
            unlike=self.unlike,
            sort_by=self.sort_by,
        )

"""The keyword arguments of the client's calls. They are the fields of the API's forms."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

File: TypeAlias = str | Path | bytes
"""A path or the content. A folder is sent as a ZIP of one DICOM series."""

Points: TypeAlias = Sequence[Sequence[float]]


class RegionOptions(TypedDict, total=False):
    box: Sequence[float] | str | None
    point: Sequence[float] | str | None
    polygon: Points | str | None
    strokes: Sequence[Points] | str | None
    background_strokes: Sequence[Points] | str | None
    segmenter: str | None
    spacing_mm: float | Sequence[float] | str | None
    slice: int | None
    frame: int | None
    region: str | int | None
    source: str | None
    study_uid: str | None
    series_uid: str | None
    instance_uid: str | None
    mask_series_uid: str | None
    mask_instance_uid: str | None


class QueryOptions(RegionOptions, total=False):
    image: File | list[File] | None
    mask: File | list[File] | None
    case: str | None
    patient: str | None
    include_same_patient: bool
    filter: Mapping[str, Any] | str | None
    metadata: Mapping[str, Any] | str | None


class SearchOptions(QueryOptions, total=False):
    k: int
    per_patient: int
    emphasis: float | None
    like: Sequence[str] | None
    unlike: Sequence[str] | None
    sort_by: str | None
    report: bool


class CaseEdits(TypedDict, total=False):
    label: str | None
    metadata: Mapping[str, str | float | bool | None]

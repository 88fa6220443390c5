"""What a study in a source holds, without saying whose it is."""

from dataclasses import dataclass

from pydicom import Dataset

from casekin_indexing.imaging.dicom.facts import Identity
from casekin_indexing.imaging.source import quieten
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.pacs.dicomweb import Match, calling, path_of, value_of

_TELLING = ("PatientName", "PatientID", "PatientBirthDate")


@dataclass(frozen=True)
class SourceSeries:
    series_uid: str
    modality: str
    number: int | None
    description: str
    instances: int | None


@dataclass(frozen=True)
class SourceInstance:
    instance_uid: str
    number: int | None
    frames: int


def series_of(backend: Backend, source: str, study: str) -> list[SourceSeries]:
    with calling(backend, source) as web:
        matches = web.search(f"{path_of(study)}/series", includefield=",".join(_TELLING))
    found = (
        SourceSeries(
            value_of(match, "SeriesInstanceUID"),
            value_of(match, "Modality"),
            _whole_number(match, "SeriesNumber"),
            _description(match),
            _whole_number(match, "NumberOfSeriesRelatedInstances"),
        )
        for match in matches
    )
    return sorted(found, key=lambda series: (series.number or 0, series.series_uid))


def instances_of(backend: Backend, source: str, study: str, series: str) -> list[SourceInstance]:
    with calling(backend, source) as web:
        matches = web.search(f"{path_of(study, series)}/instances")
    found = (
        SourceInstance(
            value_of(match, "SOPInstanceUID"),
            _whole_number(match, "InstanceNumber"),
            _whole_number(match, "NumberOfFrames") or 1,
        )
        for match in matches
    )
    return sorted(found, key=lambda instance: (instance.number or 0, instance.instance_uid))


def _whole_number(match: Match, keyword: str) -> int | None:
    try:
        return int(value_of(match, keyword))
    except ValueError:
        return None


def _description(match: Match) -> str:
    """Left out if someone has typed the patient into it."""
    quieten()
    header = Dataset()
    for keyword in _TELLING:
        setattr(header, keyword, value_of(match, keyword))
    description = value_of(match, "SeriesDescription")
    return "" if Identity.of(header).is_in(description) else description

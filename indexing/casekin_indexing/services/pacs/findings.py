"""What a structured report says. Nothing here can lead to another patient but through Casekin."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from casekin_indexing.imaging.lesion import Section
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.imaging.source import Source


class Likelihood(NamedTuple):
    label: str
    probability: float | None


@dataclass(frozen=True, kw_only=True)
class Findings:
    section: Section
    """The slice that was searched, with the region on it."""
    area_mm2: float | None
    collection: str
    model: str
    differential: Sequence[Likelihood]
    references: Sequence[int]
    """The hits' row ids. Their own ids are chosen by users, and may identify someone."""
    warnings: Sequence[str]


@dataclass(frozen=True)
class Report:
    series_uid: str
    instance_uid: str
    file: bytes


def report_of(
    images: Path, mask: Source | None, selection: Selection, findings: Findings
) -> Report:
    """For the sandbox, which alone then has to import highdicom."""
    from casekin_indexing.services.pacs.report_file import write_report

    return write_report(images, mask, selection, findings)

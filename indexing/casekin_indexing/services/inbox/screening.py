"""The part of receiving that parses a file, and so runs in the sandbox."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.instance import Kind
from casekin_indexing.imaging.dicom.strip import strip
from casekin_indexing.imaging.dicom.summary import Summary, summarise
from casekin_indexing.imaging.source import Source


@dataclass(frozen=True)
class Stripped:
    path: Path
    digest: str
    size: int


@dataclass(frozen=True)
class Screened:
    """One instance. Exactly one of `stripped`, `ignored` and `refused` is set."""

    summary: Summary | None
    """None if not even its header could be read."""
    stripped: Stripped | None = None
    ignored: CasekinError | None = None
    refused: CasekinError | None = None


def screen(source: Source, copy: Path) -> Screened:
    """Write what may be kept of an image or an outline to `copy`, which spares it the pipe."""
    summary = summarise(source)
    if summary.by_casekin:
        return Screened(summary, ignored=CasekinError("own_output", "Casekin wrote this itself."))
    if summary.reason is not None:
        return Screened(summary, ignored=CasekinError("not_an_image", summary.reason))
    try:
        data = strip(source)
    except CasekinError as error:
        return Screened(summary, refused=error)
    return Screened(
        summary, Stripped(copy, hashlib.sha256(data).hexdigest(), copy.write_bytes(data))
    )


def is_outline(summary: Summary) -> bool:
    return summary.kind is Kind.OUTLINE

"""What planning a batch takes and gives. All of it goes to JSON and back."""

from dataclasses import dataclass, field
from typing import TypeAlias

from casekin_indexing.imaging.selection import Selection
from casekin_indexing.imaging.zipped import Member

Metadata: TypeAlias = dict[str, str | int | float]


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    columns: dict[str, str] = field(default_factory=dict)
    """From Casekin's name for a column to the manifest's, such as {"label": "Diagnosis"}."""
    manifest: str | None = None
    """The manifest's path or file name, where the batch holds several tables."""


@dataclass(frozen=True, kw_only=True)
class Item:
    """One image with what goes with it. It gives a case for each of its regions."""

    name: str
    """What to call it in a report."""
    image: tuple[Member, ...]
    """One file, or the files of a DICOM series."""
    mask: tuple[Member, ...] = ()
    id: str | None = None
    label: str | None = None
    patient: str | None = None
    metadata: Metadata = field(default_factory=dict)
    selection: Selection = field(default_factory=Selection)


@dataclass(frozen=True, kw_only=True)
class LabelRow:
    """A manifest row about the DICOM cases that have every identifier in `match`."""

    name: str
    match: dict[str, str]
    """Some of `patient`, `accession`, `study_uid`, `series_uid` and `instance_uid`."""
    id: str | None = None
    label: str | None = None
    metadata: Metadata = field(default_factory=dict)
    selection: Selection = field(default_factory=Selection)


@dataclass(frozen=True)
class LooseFile:
    """A DICOM instance that joins its series, outline and label by its own identifiers."""

    member: Member
    label: str | None = None
    """Its label folder. Exports name folders after patients, so check it against the header."""


@dataclass(frozen=True)
class Omission:
    item: str
    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Plan:
    items: list[Item] = field(default_factory=list)
    rejected: list[Omission] = field(default_factory=list)
    """What was meant to be a case and cannot be."""
    skipped: list[Omission] = field(default_factory=list)
    """What was never meant to be one."""
    loose_dicom: list[LooseFile] = field(default_factory=list)
    label_rows: list[LabelRow] = field(default_factory=list)

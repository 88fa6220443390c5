"""Exports name folders and files after the patient, and those names may not be kept or shown.

A stray or broken file has no header to go by, so each name in a batch is checked against all the
batch's patients before any name is written down.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.files import IMAGE_EXTENSION
from casekin_indexing.batches.items import Item, LooseFile, Omission, Plan
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.facts import Identity
from casekin_indexing.imaging.dicom.instance import read_patient
from casekin_indexing.imaging.dicom.series import read_instances
from casekin_indexing.imaging.source import (
    Format,
    Source,
    decoding,
    format_of,
    identify,
    open_source,
    quieten,
)
from casekin_indexing.imaging.zipped import Member
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.steps import shares
from casekin_indexing.storage.outage import Outage

Patients: TypeAlias = dict[str, Identity]
"""By the path of a file that names them."""

HIDDEN = "…"

_HEADER_BYTES = 1 << 16
_FILES_PER_CALL = 64
# What is between the parts of a path, and of a name such as "row 2, id 7: ct/a with ct/b".
_JOINTS = re.compile(r"(^row \d+(?:, id |: |$)|/|\\|: | with )")
_QUOTED = re.compile(r"""(['"])(.+?)\1""")


def hide(name: str, patient: Identity) -> str:
    """A path, or what a report calls an item, without the parts that give the patient away."""
    pieces = _JOINTS.split(name)
    pieces[::2] = (HIDDEN if patient.is_in(part) else part for part in pieces[::2])
    return "".join(pieces)


def without_patients(backend: Backend, archive: Archive, plan: Plan) -> Plan:
    if not (patients := _patients_of(backend, archive)):
        return plan
    anyone = Identity.any_of(set(patients.values()))
    in_folder = defaultdict(set)
    for path, patient in patients.items():
        for folder in _folders(path):
            in_folder[folder].add(patient)

    def item(each: Item) -> Item:
        first, label = each.image[0].name, each.label
        if label in _folders(first):
            whose = {patients[first]} if first in patients else in_folder[label]
            if _names_all(label, whose):  # The plan took the patient's folder for a label.
                each = replace(each, label=None, patient=None)
        return replace(each, name=hide(each.name, anyone))

    def loose(each: LooseFile) -> LooseFile:
        return replace(each, member=replace(each.member, name=hide(each.member.name, anyone)))

    def omission(each: Omission) -> Omission:
        message = _QUOTED.sub(lambda q: q[1] + hide(q[2], anyone) + q[1], each.message)
        return Omission(hide(each.item, anyone), each.code, message)

    return Plan(
        items=list(map(item, plan.items)),
        rejected=list(map(omission, plan.rejected)),
        skipped=list(map(omission, plan.skipped)),
        loose_dicom=list(map(loose, plan.loose_dicom)),
        label_rows=[replace(row, name=hide(row.name, anyone)) for row in plan.label_rows],
    )


def _names_all(folder: str, patients: Collection[Identity]) -> bool:
    """One patient called Small does not cost the others their label of "small cell"."""
    return bool(patients) and all(patient.is_in(folder) for patient in patients)


def _folders(path: str) -> list[str]:
    return [folder.strip() for folder in path.split("/")[:-1]]


def _patients_of(backend: Backend, archive: Archive) -> Patients:
    patients: Patients = {}
    shared: dict[Identity, Identity] = {}
    for members in shares(list(_may_be_dicom(archive)), lambda m: m.size, _FILES_PER_CALL, 1):
        with backend.scratch.folder() as folder:
            headers = {m.name: h for m in members if (h := _header(archive, m, folder))}
            with suppress(CasekinError):  # The file that is to blame fails when it is read.
                found = backend.sandbox.run(_identities, list(headers.values())) if headers else []
                for path, patient in zip(headers, found, strict=True):
                    if patient is not None:
                        patients[path] = shared.setdefault(patient, patient)
    return patients


def _may_be_dicom(archive: Archive) -> Iterator[Member]:
    """Of those that are named as pictures, the first in each folder speaks for the rest."""
    sampled = set()
    for path, member in archive.listing.members.items():
        if not IMAGE_EXTENSION.search(path):
            yield member
        elif (folder := path.rpartition("/")[0]) not in sampled:
            sampled.add(folder)
            yield member


def _header(archive: Archive, member: Member, scratch: Path) -> Source | None:
    """The start of a DICOM file, or the whole of a ZIP that may hold a series."""
    try:
        with archive.open(member) as stream:
            head = stream.read(_HEADER_BYTES)
        if (kind := format_of(head)) is Format.ZIP:
            return archive.source((member,), scratch)
    except Outage:
        raise
    except CasekinError:
        return None
    return head if kind is Format.DICOM else None


def _identities(sources: Sequence[Source]) -> list[Identity | None]:
    """For the sandbox."""
    quieten()
    return list(map(_identity, sources))


def _identity(source: Source) -> Identity | None:
    with suppress(CasekinError), ExitStack() as files, decoding(Format.DICOM):
        if identify(source, "file") is Format.ZIP:
            headers = [instance.header for instance in read_instances(files, source)]
        else:
            headers = [read_patient(files.enter_context(open_source(source)))]
        return Identity.any_of(set(map(Identity.of, headers)))
    return None

"""What a batch holds, worked out without decoding any image."""

import re
from collections.abc import Iterable

from casekin_indexing.batches.columns import Columns
from casekin_indexing.batches.files import DICOM_EXTENSION, IMAGE_EXTENSION, Files
from casekin_indexing.batches.folders import add_from_folders
from casekin_indexing.batches.items import BatchOptions, LooseFile, Omission, Plan
from casekin_indexing.batches.manifest import Manifest
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.source import HEAD_BYTES, Format, format_of
from casekin_indexing.imaging.zipped import Member, plain_path

_TABLE = re.compile(r"\.(csv|tsv|xlsx)$|(^|/)manifest\.(txt|xls|ods)$", re.IGNORECASE)
_MANIFEST = re.compile(r"(^|/)manifest\.[a-z]+$", re.IGNORECASE)
_DOCUMENT = re.compile(r"\.(csv|tsv|xlsx|docx|pptx|ods|odt|npz|jar|tar\.gz|tgz)$", re.IGNORECASE)
_MOST_TABLES = 20


def plan_batch(archive: Files, options: BatchOptions) -> Plan:
    """From the manifest if there is one, and otherwise from the names of folders and files."""
    members = [member for _, member in sorted(archive.listing.members.items())]
    refused = archive.listing.refused
    manifest = _choose_manifest(archive, members, options)
    plan = manifest.plan() if manifest else Plan()
    rest = [member for member in members if not manifest or member.name not in manifest.named]
    kinds = list(_sorted_out(archive, rest, plan))
    if manifest and manifest.names_files:
        for member, kind in kinds:
            if kind is Format.DICOM:
                plan.loose_dicom.append(LooseFile(member))
            else:
                message = "No row of the manifest names it."
                plan.skipped.append(Omission(member.name, "not_in_manifest", message))
    else:
        dicom = {member.name for member, kind in kinds if kind is Format.DICOM}
        add_from_folders(plan, [member for member, _ in kinds], dicom)
    plan.skipped.extend(archive.strays)
    reported = {(omission.code, omission.message) for omission in plan.rejected}
    for name, error in refused.items():
        if not manifest or (error.code, error.message) not in reported:
            plan.rejected.append(Omission(name, error.code, error.message))
    if not (plan.items or plan.rejected or plan.loose_dicom or plan.label_rows):
        raise CasekinError("empty_batch", "The batch holds no image and no manifest row. Add some.")
    return plan


def _sorted_out(
    files: Files, members: list[Member], plan: Plan
) -> Iterable[tuple[Member, Format | None]]:
    """The members that may be images. A known extension saves a read from a remote store."""
    for member in members:
        if member.name.rpartition("/")[2].upper() == "DICOMDIR":
            message = "A DICOMDIR is a disc's index, not an image."
            plan.skipped.append(Omission(member.name, "not_an_image", message))
        elif IMAGE_EXTENSION.search(member.name):
            yield member, None
        elif DICOM_EXTENSION.search(member.name):
            yield member, Format.DICOM
        else:
            try:
                kind = None if _DOCUMENT.search(member.name) else _sniff(files, member)
            except CasekinError as error:
                plan.rejected.append(Omission(member.name, error.code, error.message))
                continue
            if kind:
                yield member, kind
            else:
                message = "It is in no image format that Casekin reads."
                plan.skipped.append(Omission(member.name, "not_an_image", message))


def _sniff(files: Files, member: Member) -> Format | None:
    with files.open(member) as stream:
        return format_of(stream.read(HEAD_BYTES))


def _choose_manifest(files: Files, members: list[Member], options: BatchOptions) -> Manifest | None:
    columns = Columns(options.columns)
    tables = [member for member in members if _TABLE.search(member.name)]
    if wanted := files.manifest or options.manifest:
        ending = f"/{plain_path(wanted).removeprefix('./').casefold()}"
        named = [member for member in members if f"/{member.name.casefold()}".endswith(ending)]
        if not named:
            message = f"The batch holds no manifest called {wanted!r}."
            raise CasekinError("missing_manifest", message, choices=_names(tables))
    else:
        named = [member for member in tables if _MANIFEST.search(member.name)]
    if named:
        depth = min(member.name.count("/") for member in named)
        named = [member for member in named if member.name.count("/") == depth]
        if len(named) > 1:
            raise _ambiguous(named)
        return Manifest(files, named[0], columns)
    return _only_usable(files, tables, columns, bool(options.columns))


def _only_usable(
    files: Files, tables: list[Member], columns: Columns, mapped: bool
) -> Manifest | None:
    """The one table about this batch. Any other, such as a data dictionary, is a stray file."""
    usable, failure = {}, None
    tables = [table for table in tables if table.size]
    for member in sorted(tables, key=lambda table: table.name.count("/"))[:_MOST_TABLES]:
        try:
            manifest = Manifest(files, member, columns)
        except CasekinError as error:
            message = f"{member.name}: {error.message}"
            failure = failure or CasekinError(error.code, message, error.fault, error.choices)
            continue
        if manifest.names_files or manifest.labels_dicom:
            usable[member] = manifest
    if len(usable) > 1:
        raise _ambiguous(list(usable))
    if not usable and failure:
        raise failure
    if not usable and mapped:
        message = "A column mapping was given, but the batch holds no manifest that names images."
        raise CasekinError("missing_manifest", message)
    return next(iter(usable.values()), None)


def _ambiguous(tables: list[Member]) -> CasekinError:
    message = f"Several tables could be the manifest: {', '.join(_names(tables))}. Name one."
    return CasekinError("ambiguous_manifest", message, choices=_names(tables))


def _names(tables: list[Member]) -> tuple[str, ...]:
    return tuple(member.name for member in tables[:_MOST_TABLES])

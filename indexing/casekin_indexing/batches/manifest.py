"""A manifest's rows as items, or as labels for DICOM cases."""

import posixpath
import re
from collections.abc import Hashable
from dataclasses import replace

from casekin_indexing import limits
from casekin_indexing.batches.columns import (
    DICOM_KEYS,
    Columns,
    free_columns,
    has_decimal_commas,
    needs_mapping,
    typed,
)
from casekin_indexing.batches.files import Files, is_image_name
from casekin_indexing.batches.items import Item, LabelRow, Metadata, Omission, Plan
from casekin_indexing.batches.labels import is_unknown_patient, label_key
from casekin_indexing.batches.tables import read_table
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.notation import parse_selection
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.imaging.zipped import Member, plain_path

_SAMPLED_ROWS = 50
_NO_VALUE = {"#n/a", "n/a", "na", "nan", "null"}


class Manifest:
    def __init__(self, files: Files, member: Member, columns: Columns) -> None:
        what = "bytes in a manifest"
        limits.require_within(member.size, limits.MAX_MANIFEST_BYTES, what, "Split the batch.")
        with files.open(member) as stream:
            table = read_table(stream.read(member.size + 1), columns.rate)
        self.name = member.name
        self.named: set[str] = {member.name}
        """The files that it accounts for, once it is planned."""
        self._files, self._header, self._rows = files, table.header, list(table.rows)
        self._places = columns.place(table.header)
        self._found: dict[str, tuple[Member, ...]] = {}
        self._with_id: dict[str, tuple[int, Item]] = {}
        self._references = 0
        self._width = table.width

    @property
    def names_files(self) -> bool:
        sample = (cell for _, cells in self._rows[:_SAMPLED_ROWS] for cell in cells)
        return "image" in self._places or any(map(is_image_name, sample))

    @property
    def labels_dicom(self) -> bool:
        return "label" in self._places and self._has_dicom_keys

    @property
    def _has_dicom_keys(self) -> bool:
        return any(key in self._places for key in DICOM_KEYS)

    def plan(self) -> Plan:
        if "image" not in self._places and (self.names_files or not self._has_dicom_keys):
            raise needs_mapping(self._header)
        free = {
            name: (place, has_decimal_commas(row[place] for _, row in self._rows if row[place:]))
            for name, place in free_columns(self._header, self._places).items()
        }
        plan = Plan()
        for number, cells in self._rows:
            fields = self._fields(cells)
            name = f"row {number}" + (f", id {fields['id']}" if "id" in fields else "")
            name += f": {fields['image']}" if "image" in fields else ""
            metadata = {
                key: typed(cells[place], commas)
                for key, (place, commas) in free.items()
                if place < len(cells) and cells[place]
            }
            try:
                if len(cells) > self._width:
                    message = f"The row has {len(cells)} cells and the header {self._width}."
                    raise CasekinError(
                        "invalid_row", f"{message} Put quotes around cells with commas."
                    )
                if "image" not in fields:
                    plan.label_rows.append(self._label_row(name, fields, metadata))
                elif first := self._repeats(item := self._item(name, fields, metadata), number):
                    plan.skipped.append(Omission(name, "repeated_row", f"It repeats row {first}."))
                else:
                    plan.items.append(item)
            except CasekinError as error:
                plan.rejected.append(Omission(name, error.code, error.message))
            what = "files named by a manifest"
            limits.require_within(self._references, limits.MAX_NAMED_FILES, what, "Split it.")
        return plan

    def _fields(self, cells: list[str]) -> dict[str, str]:
        found = ((name, cells[place]) for name, place in self._places.items() if place < len(cells))
        fields = {name: cell for name, cell in found if cell and cell.casefold() not in _NO_VALUE}
        for name in fields.keys() & {"id", "patient", "accession", "label", "region"}:
            # A data frame writes 12 as 12.0 once its column has an empty cell.
            fields[name] = re.sub(r"^(\d+)\.0$", r"\1", fields[name])
        if is_unknown_patient(fields.get("patient")):
            fields.pop("patient", None)
        return fields

    def _item(self, name: str, fields: dict[str, str], metadata: Metadata) -> Item:
        return Item(
            name=name,
            image=self._find(fields["image"], "image"),
            mask=self._find(fields["mask"], "mask") if "mask" in fields else (),
            id=fields.get("id"),
            label=fields.get("label"),
            patient=fields.get("patient"),
            metadata=metadata,
            selection=_selection(fields),
        )

    def _repeats(self, item: Item, number: int) -> int | None:
        """The earlier row with this item's id, which must then say the same."""
        if item.id is None:
            return None
        first, earlier = self._with_id.setdefault(item.id, (number, item))
        if first == number:
            return None
        if _content(item) != _content(earlier):
            message = f"Row {first} has the same id with other content. Give each its own id."
            raise CasekinError("duplicate_id", message)
        return first

    def _label_row(self, name: str, fields: dict[str, str], metadata: Metadata) -> LabelRow:
        match = {key: fields[key] for key in DICOM_KEYS if key in fields}
        # Beside an image column, a patient alone is more likely a row whose file was forgotten.
        if not match or "mask" in fields or ("image" in self._places and set(match) == {"patient"}):
            message = "The row names no image and no DICOM study. Fill it in, or remove the row."
            raise CasekinError("missing_image", message)
        keys = {self._header[self._places[key]] for key in match}
        return LabelRow(
            name=name,
            match=match,
            id=fields.get("id"),
            label=fields.get("label"),
            metadata={key: value for key, value in metadata.items() if key not in keys},
            selection=_selection(fields),
        )

    def _find(self, cell: str, role: str) -> tuple[Member, ...]:
        if cell not in self._found:
            written = plain_path(cell.strip('"'))
            beside = "" if written[1:3] == ":/" else posixpath.dirname(self.name)
            self._found[cell] = self._files.find(
                posixpath.normpath(posixpath.join(beside, written))
            )
            self.named.update(member.name for member in self._found[cell])
        if not (members := self._found[cell]):
            message = f"The {role} {cell!r} is not in the batch. Paths start from the manifest."
            raise CasekinError("missing_file", message)
        self._references += len(members)
        return members


def _selection(fields: dict[str, str]) -> Selection:
    if "spacing_mm" in fields or "spacing_cm" not in fields:
        return parse_selection(fields)
    selection = parse_selection(fields | {"spacing_mm": fields["spacing_cm"]})
    assert selection.spacing_mm
    down, across = selection.spacing_mm
    return replace(selection, spacing_mm=(10 * down, 10 * across))


def _content(item: Item) -> Hashable:
    files = [(m.size, m.name if m.crc is None else m.crc) for m in (*item.image, *item.mask)]
    facts = label_key(item.label or ""), item.patient, tuple(item.metadata.items())
    return tuple(files), len(item.image), item.selection, facts

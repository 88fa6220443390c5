"""CSV and XLSX files as rows of text, before any column has a meaning."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import Any, TypeAlias

from charset_normalizer import from_bytes

from casekin_indexing import limits
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.source import quieten
from casekin_indexing.imaging.zipped import list_members

Row: TypeAlias = tuple[int, list[str]]
"""Its number as a spreadsheet shows it, and its cells."""

_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ROWS_ABOVE_HEADER = 30
_ROWS_IN_A_SHEET = 2**20
_SHEETS = 20


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Iterator[Row]


def read_table(data: bytes, rate: Callable[[list[str]], int]) -> Table:
    """The sheet, or the delimiter, and the header row that `rate` likes best.

    The widest row wins among equals, so that an error about the columns names the real ones.
    """
    readings = _sheets(data) if data.startswith(b"PK") else _delimited(data)
    best: tuple[tuple[int, int], Callable[[], Iterator[Row]], Row] | None = None
    for reading in readings:
        try:
            for number, cells in islice(_filled(reading()), _ROWS_ABOVE_HEADER):
                rating = rate(cells)
                score = rating, sum(map(bool, cells)) if rating else _labels_in(cells)
                if best is None or score > best[0]:
                    best = score, reading, (number, cells)
        except csv.Error:
            continue  # It is another delimiter, or else reading the rows will say what is wrong.
    if best is None:
        raise CasekinError("invalid_manifest", "The manifest is empty. Add a header and rows.")
    _, reading, (start, header) = best
    what = "columns in a manifest"
    limits.require_within(len(header), limits.MAX_MANIFEST_COLUMNS, what, "Remove some.")
    return Table(header, _below(start, header, reading()))


def _labels_in(cells: list[str]) -> int:
    return sum(bool(re.match(r"[^\W\d]", cell)) for cell in cells)


def _below(start: int, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    number = start
    try:
        for count, (number, cells) in enumerate(row for row in _filled(rows) if row[0] > start):
            what = "rows in a manifest"
            limits.require_within(count + 1, limits.MAX_MANIFEST_ROWS, what, "Split the batch.")
            if cells != header:
                yield number, cells
    except csv.Error:
        message = f"A quote after row {number} is never closed, or text follows it. Correct it."
        raise CasekinError("invalid_manifest", message) from None


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        if any(cells):
            cells = [cell.strip().strip("\ufeff\u200b\x1a") for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells


def _delimited(data: bytes) -> list[Callable[[], Iterator[Row]]]:
    decoded = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if decoded is None or "\0" in (text := str(decoded)):
        message = "Expected the manifest as CSV in UTF-8, or as XLSX. Save it as one of those."
        raise CasekinError("invalid_manifest", message)

    def split_at(delimiter: str) -> Callable[[], Iterator[Row]]:
        def rows() -> Iterator[Row]:
            lines = (line.rstrip(" \r\n") + "\n" for line in io.StringIO(text, newline=""))
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            return enumerate(reader, 1)

        return rows

    return [split_at(delimiter) for delimiter in _DELIMITERS]


def _sheets(data: bytes) -> list[Callable[[], Iterator[Row]]]:
    from openpyxl import load_workbook

    quieten()
    damaged = CasekinError(
        "invalid_manifest", "The workbook cannot be read. Save it as XLSX or CSV."
    )
    size = sum(member.size for member in list_members(io.BytesIO(data)).members.values())
    limits.require_within(size, limits.MAX_WORKBOOK_BYTES, "bytes in a workbook", "Save it as CSV.")
    try:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    except Exception:
        raise damaged from None

    def rows_of(sheet: Any) -> Callable[[], Iterator[Row]]:
        def rows() -> Iterator[Row]:
            sheet.reset_dimensions()  # Some writers understate them, which would drop rows.
            try:
                for number, row in enumerate(islice(sheet.iter_rows(), _ROWS_IN_A_SHEET), 1):
                    yield number, list(map(_text_of, row[: limits.MAX_MANIFEST_COLUMNS + 1]))
            except Exception:
                raise damaged from None

        return rows

    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return [rows_of(sheet) for sheet in visible[:_SHEETS]]


def _text_of(cell: Any) -> str:
    """What the cell would hold in a CSV file, with the zeros that its format puts before an id."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float() if value % 1 == 0:
            zeros = cell.number_format if re.fullmatch("0+", cell.number_format) else ""
            return str(int(value)).zfill(len(zeros))
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat()
    return str(value)

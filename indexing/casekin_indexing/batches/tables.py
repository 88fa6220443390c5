"""CSV and XLSX files as rows of text, before any column has a meaning."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

from casekin_indexing import limits
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.source import quieten
from casekin_indexing.imaging.zipped import list_members

Row: TypeAlias = tuple[int, list[str]]
"""Its number as a spreadsheet shows it, and its cells."""
Reading: TypeAlias = Callable[[], Iterator[Row]]

_INVISIBLE = " \t\r\n\xa0\u3000\ufeff\u200b\x1a"
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_ROWS_IN_A_SHEET = 2**20
_SHEETS = 20


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Iterator[Row]
    width: int
    """A row with more cells than this has slipped, by a delimiter that was not quoted."""


def read_table(data: bytes, rate: Callable[[list[str]], int]) -> Table:
    """The sheet, or the delimiter, and the header row that `rate` likes best.

    The widest row wins among equals, so that an error about the columns names the real ones.
    """
    is_workbook = data.startswith(b"PK\x03\x04")
    best: tuple[tuple[int, int], Reading, Row] | None = None
    for reading in _sheets(data) if is_workbook else _delimited(data):
        with suppress(csv.Error):  # It is another delimiter, or else `_below` says what is wrong.
            for number, cells in islice(_filled(reading()), _ROWS_ABOVE_HEADER):
                rating = rate(cells[: limits.MAX_MANIFEST_COLUMNS])
                score = rating, sum(map(bool, cells)) if rating else _labels_in(cells)
                if best is None or score > best[0]:
                    best = score, reading, (number, cells)
    if best is None:
        raise CasekinError("invalid_manifest", "The manifest has no header. Add one, and rows.")
    _, reading, (start, cells) = best
    header = _trimmed(cells)
    what = "columns in a manifest"
    limits.require_within(len(header), limits.MAX_MANIFEST_COLUMNS, what, "Remove some.")
    width = limits.MAX_MANIFEST_COLUMNS + 1 if is_workbook else len(cells)
    return Table(header, _below(start, header, reading()), width)


def _labels_in(cells: list[str]) -> int:
    return sum(bool(re.match(r"[^\W\d]", cell)) for cell in cells)


def _below(start: int, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    number, total, advice = start, 0, "Split the batch."
    try:
        for count, (number, cells) in enumerate((r for r in _filled(rows) if r[0] > start), 1):
            total += len(cells := _trimmed(cells))
            limits.require_within(count, limits.MAX_MANIFEST_ROWS, "rows in a manifest", advice)
            limits.require_within(total, limits.MAX_MANIFEST_CELLS, "cells in a manifest", advice)
            if cells != header:
                yield number, cells
    except csv.Error:
        message = f"A quote after row {number} is never closed, or text follows it. Correct it."
        raise CasekinError("invalid_manifest", message) from None


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        if any(cells) and any(cells := [cell.strip(_INVISIBLE) for cell in cells]):
            yield number, cells


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while not cells[end - 1]:
        end -= 1
    return cells[:end]


def _delimited(data: bytes) -> list[Reading]:
    """Only a BOM tells of another encoding. A guess at a code page would garble ids and labels."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "UTF-16" if is_wide else "UTF-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        message = f'Line {line} of the manifest is not {encoding}. Save it as "CSV UTF-8" or XLSX.'
        raise CasekinError("invalid_manifest", message) from None
    if "\0" in text:
        message = 'The manifest is not plain text. Save it as "CSV UTF-8", or as XLSX.'
        raise CasekinError("invalid_manifest", message)

    breaks = max(text.count("\n"), text.count("\r"))
    limits.require_within(breaks, _ROWS_IN_A_SHEET, "lines in a manifest", "Split the batch.")
    lines = [line.rstrip(" \r\n") + "\n" for line in io.StringIO(text, newline="")]
    longest = max(map(len, lines), default=0)
    limits.require_within(longest, limits.MIB, "characters in a manifest's line", "Shorten it.")

    def rows(delimiter: str) -> Iterator[Row]:
        return enumerate(
            csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
        )

    return [partial(rows, delimiter) for delimiter in _DELIMITERS]


def _sheets(data: bytes) -> list[Reading]:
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

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some writers understate them, which would drop rows.
        try:
            for number, row in enumerate(islice(sheet.iter_rows(), _ROWS_IN_A_SHEET), 1):
                yield number, list(map(_text_of, row[: limits.MAX_MANIFEST_COLUMNS + 1]))
        except Exception:
            raise damaged from None

    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return [partial(rows, sheet) for sheet in visible[:_SHEETS]]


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

"""CSV that a spreadsheet opens as it is, and in which no user's text runs as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

# Where the list separator is a semicolon, a spreadsheet may begin a cell inside quoted text too.
_FORMULA = re.compile(r"(\A|[;\t\r\n])(?=[ \"]*[=+\-@＝＋－＠])")
_CHUNK = 1 << 16


def csv_chunks(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """UTF-8 with the mark by which Excel knows it. Text is quoted, and numbers are not."""
    text = io.StringIO()
    text.write("\N{BYTE ORDER MARK}")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, header))
    for row in rows:
        writer.writerow(map(_inert, row))
        if text.tell() >= _CHUNK:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def _inert(cell: object) -> object:
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell

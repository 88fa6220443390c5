"""Which of a manifest's columns is which, and which cells are numbers."""

import math
import re
from collections.abc import Iterable, Mapping

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.notation import FIELDS

DICOM_KEYS = ("patient", "accession", "study_uid", "series_uid", "instance_uid")
COLUMNS = ("image", "mask", "id", "label", *DICOM_KEYS, *FIELDS, "spacing_cm")

# DICOM's own keywords. A `PatientID` that became metadata would be shown instead of hashed.
_SYNONYMS = {
    "patientid": "patient",
    "accessionnumber": "accession",
    "studyinstanceuid": "study_uid",
    "seriesinstanceuid": "series_uid",
    "sopinstanceuid": "instance_uid",
}
_IDENTIFYING = {"patient", "patientid", "patientname", "patientbirthdate"}
_HINTS = {
    "image": "image|img|file|path|scan",
    "mask": "mask|seg|roi|outline",
    "label": "label|class|diagnos|patholog",
    "patient": "patient|subject",
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,14})([.,]\d+(?:[eE][-+]?\d+)?|[eE][-+]\d+)?", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.\xa0\u202f])\d{3}(?:\1\d{3}){0,3}(?!\1)([.,])(\d+)")
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


class Columns:
    def __init__(self, mapping: Mapping[str, str]) -> None:
        ours = {_key(name): name for name in COLUMNS}
        if unknown := [name for name in mapping if _key(name) not in ours]:
            message = f"Expected to map one of {', '.join(COLUMNS)}, not {unknown[0]!r}."
            raise CasekinError("invalid_mapping", message, choices=COLUMNS)
        self._mapping = {ours[_key(name)]: theirs for name, theirs in mapping.items()}
        self._mapped = set(map(_key, self._mapping.values()))
        self._known = {*ours, *_SYNONYMS, *self._mapped}

    def rate(self, cells: list[str]) -> int:
        """How many of these cells name a column that Casekin knows."""
        return len(self._known.intersection(map(_key, cells)))

    def place(self, header: list[str]) -> dict[str, int]:
        """Where each of Casekin's columns is."""
        keys = list(map(_key, header))
        places = {}
        for name in COLUMNS:
            if name in self._mapping:
                options = [_key(self._mapping[name])]
            else:
                options = [_key(name), *(key for key, ours in _SYNONYMS.items() if ours == name)]
                options = [option for option in options if option not in self._mapped]
            if found := next((option for option in options if option in keys), None):
                places[name] = keys.index(found)
            elif name in self._mapping:
                message = f"The manifest has no column {self._mapping[name]!r} to use as `{name}`."
                raise _invalid(message, header)
        named = [cell.casefold() for cell in header if cell]
        repeated = [cell for cell in named if named.count(cell) > 1]
        repeated += [header[place] for place in places.values() if keys.count(keys[place]) > 1]
        if repeated:
            raise _invalid(f"Two columns are called {repeated[0]!r}. Rename one.", header)
        return places


def free_columns(header: list[str], places: Mapping[str, int]) -> dict[str, int]:
    """Those that become metadata. Those that would name a patient in every hit do not."""
    taken = {place for name, place in places.items() if name not in DICOM_KEYS[1:]}
    return {
        name: place
        for place, name in enumerate(header)
        if name and place not in taken and _key(name) not in _IDENTIFYING
    }


def needs_mapping(header: list[str]) -> CasekinError:
    guesses: dict[str, str] = {}
    for name in ("mask", "image", "label", "patient"):
        unused = (cell for cell in header if cell not in guesses.values())
        if guess := next((cell for cell in unused if re.search(_HINTS[name], _key(cell))), None):
            guesses[name] = guess
    pairs = {"image": "COLUMN"} | {n: cell for n, cell in guesses.items() if _key(cell) != n}
    example = ", ".join(f"{name}={cell}" for name, cell in pairs.items())
    message = f"The manifest has no `image` column. Give a column mapping, such as {example}."
    return _invalid(message, header)


def _invalid(message: str, header: list[str]) -> CasekinError:
    names = tuple(cell[:60] for cell in header if cell)
    return CasekinError("invalid_manifest", f"{message} It has: {', '.join(names)}.", choices=names)


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether a column shows that its commas do not separate thousands."""
    with_commas = (cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell))
    return any(not _COULD_BE_THOUSANDS.fullmatch(cell) for cell in with_commas)


def typed(cell: str, decimal_commas: bool) -> str | int | float:
    """A number only if it can be nothing else: `00123`, `1E5` and a lone `1,234` stay text."""
    if grouped := _GROUPED.fullmatch(cell):
        return float(f"{cell[: grouped.start(2)].replace(grouped[1], '')}.{grouped[3]}")
    if not (match := _NUMBER.fullmatch(cell)) or ("," in cell and not decimal_commas):
        return cell
    if not match[1]:
        return int(cell)
    number = float(cell.replace(",", "."))
    return number if math.isfinite(number) else cell

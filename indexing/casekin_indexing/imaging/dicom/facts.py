"""What a header says about a case, without saying who the patient is."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Self

from pydicom import Dataset

from casekin_indexing.imaging.dicom.instance import text, values

FREE_TEXT = ("AccessionNumber", "BodyPartExamined", "SeriesDescription", "SegmentLabel", "ROIName")

_METADATA = {
    "modality": "Modality",
    "body_part": "BodyPartExamined",
    "sequence": "SeriesDescription",
    "sex": "PatientSex",
}
_IDENTIFIERS = {
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "accession": "AccessionNumber",
}
_YEARS = {"Y": 1, "": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}
_OLDEST = 90  # Older patients are few enough for their age to identify them.
_UNMISTAKABLE = 5
_SHORTEST_ID = 3
_DATE_ORDERS = ("%Y%m%d", "%d%m%Y", "%m%d%Y")


@dataclass(frozen=True)
class Identity:
    """The words that would give one patient away, or any of several."""

    words: frozenset[str] = field(default=frozenset(), repr=False)
    birth_dates: frozenset[str] = field(default=frozenset(), repr=False)
    """As eight digits, in each order that people write them in."""

    @classmethod
    def of(cls, header: Dataset) -> Self:
        # Without prefixes and suffixes, where "Mr" would match a modality.
        parts = (
            part for name in text(header, "PatientName").split("=") for part in name.split("^")[:3]
        )
        names = re.findall(r"[^\W_]{2,}", _plain(" ".join(parts)))
        codes = [text(header, "PatientID"), *map(str, values(header, "OtherPatientIDs"))]
        words = [*names, *(_plain(code) for code in codes if len(code) >= _SHORTEST_ID)]
        born = _date(header, "PatientBirthDate")
        return cls(frozenset(words), frozenset(map(born.strftime, _DATE_ORDERS) if born else ()))

    @classmethod
    def any_of(cls, patients: Collection[Self]) -> Self:
        return cls(
            frozenset(word for each in patients for word in each.words),
            frozenset(day for each in patients for day in each.birth_dates),
        )

    def is_in(self, words: str) -> bool:
        """It takes no longer for many patients than for one."""
        plain = _plain(words)
        digits = re.sub(r"(?<=\d)[\W_](?=\d)", "", plain)
        return not self.birth_dates.isdisjoint(re.findall(r"(?=(\d{8}))", digits)) or any(
            plain[start : start + length] in self.words and _counts(plain, start, start + length)
            for length in self._lengths
            for start in range(len(plain) - length + 1)
        )

    @cached_property
    def _lengths(self) -> set[int]:
        return set(map(len, self.words))

    def safe_text(self, dataset: Dataset, keyword: str) -> str:
        found = text(dataset, keyword)
        return "" if keyword in FREE_TEXT and self.is_in(found) else found


def metadata_of(header: Dataset) -> dict[str, str | float]:
    found: dict[str, str | float] = dict(_safe_texts(header, _METADATA))
    if found.get("sex") not in ("M", "F", "O"):
        found.pop("sex", None)
    if age := re.fullmatch(r"(\d+)([YMWD]?)", age_of(header)):
        found["age"] = round(int(age[1]) * _YEARS[age[2]], 2)
    return found


def identifiers_of(header: Dataset) -> dict[str, str]:
    return _safe_texts(header, _IDENTIFIERS)


def age_of(header: Dataset) -> str:
    """As DICOM writes it, such as 045Y; from the dates if the header gives none."""
    if given := re.fullmatch(r"(\d{1,3}) ?([YMWD]?)", text(header, "PatientAge").upper()):
        count, unit = int(given[1]), given[2] or "Y"
    else:
        born, seen = _date(header, "PatientBirthDate"), _date(header, "StudyDate")
        if not born or not seen or seen <= born:
            return ""
        count = seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day))
        unit = "Y"
    if not count:
        return ""  # What anonymisers write.
    return f"{min(count, _OLDEST) if unit == 'Y' else count:03}{unit}"


def _counts(words: str, start: int, end: int) -> bool:
    """A long word counts wherever it occurs, and a short one only on its own."""
    word = words[start:end]
    if len(word) >= _UNMISTAKABLE or not word.isascii():
        return True
    neighbours = words[max(0, start - 1) : start] + words[end : end + 1]
    return not re.search("[a-z]" if word.isalpha() else "[a-z0-9]", neighbours)


def _plain(words: str) -> str:
    """Without case or accents, which a console's operator may not have typed."""
    letters = unicodedata.normalize("NFKD", words.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _safe_texts(header: Dataset, keywords: dict[str, str]) -> dict[str, str]:
    identity = Identity.of(header)
    found = {name: identity.safe_text(header, keyword) for name, keyword in keywords.items()}
    return {name: value for name, value in found.items() if value}


def _date(header: Dataset, keyword: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(re.sub(r"\D", "", text(header, keyword)))
    return None

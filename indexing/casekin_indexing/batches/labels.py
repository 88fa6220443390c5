"""When two labels are one, and when a patient id is none."""

import re
import unicodedata

_PLACEHOLDER = re.compile(
    r"|0{2,}|x{2,}|na|nan|nil|none|null|unknown|unk|missing|notavailable|notapplicable|noid"
    r"|anon|anonymous|anonymi[sz]ed|deidentified|removed|redacted|patient|patientid"
)


def label_key(label: str) -> str:
    """The same text for labels that differ only in case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def is_unknown_patient(patient: str | None) -> bool:
    """Whether an id is empty or a stand-in that many patients share.

    A single 0 is an id, because data sets number their patients from it.
    """
    return bool(_PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", label_key(patient or ""))))

"""The one error that Casekin raises on purpose, and the warning that goes with a result."""

from dataclasses import dataclass
from enum import Enum, auto


class Fault(Enum):
    """What kind of thing went wrong, which is all that an interface needs to know."""

    INVALID = auto()
    TOO_LARGE = auto()
    MISSING = auto()
    CONFLICT = auto()
    UNAUTHENTICATED = auto()
    FORBIDDEN = auto()
    OVERLOADED = auto()
    UNAVAILABLE = auto()


class CasekinError(Exception):
    """A stable `code` for programs and a `message` that tells a person what to do.

    `choices` lists the answers to an ambiguous request, such as the segments of a mask.
    """

    def __init__(
        self, code: str, message: str, fault: Fault = Fault.INVALID, choices: tuple[str, ...] = ()
    ) -> None:
        super().__init__(code, message, fault, choices)  # All of them, so that it pickles.
        self.code = code
        self.message = message
        self.fault = fault
        self.choices = choices

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Notice:
    """Something to know about a result that is nevertheless given."""

    code: str
    message: str

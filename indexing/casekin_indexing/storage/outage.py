"""Trouble with the database or the store, which passes and is nobody's bad input."""

from casekin_indexing.errors import CasekinError, Fault


class Outage(CasekinError):
    """A request that meets one is answered with 503. A task waits and tries again."""

    @classmethod
    def of(cls, place: str, error: BaseException) -> "Outage":
        text = str(error).lower()
        if any(sign in text for sign in ("no space left", "disk is full", "quota exceeded")):
            message = f"The disk of the {place} is full. Free some space, then try again."
            return cls("disk_full", message, Fault.UNAVAILABLE)
        message = f"The {place} cannot be reached or written to. Check it, then try again."
        return cls(f"{place.replace(' ', '_')}_unavailable", message, Fault.UNAVAILABLE)

    @property
    def cause(self) -> str:
        """In the driver's words, for whoever runs the server. Callers are not told addresses."""
        return str(self.__cause__ or self).partition("\n")[0]

"""Nearest neighbours among rows that are only ever appended."""

from abc import ABC, abstractmethod

from casekin_indexing.arrays import Floats, Integers, Mask, Rows


class Scanner(ABC):
    """Searches may overlap each other, but the caller keeps them apart from changes."""

    @abstractmethod
    def add(self, vectors: Rows) -> None: ...

    def arrange(self) -> None:  # noqa: B027
        """Called once the bulk of the rows is in, for an index that is laid out to suit them."""

    @abstractmethod
    def nearest(
        self, query: Floats, k: int, admitted: Mask, emphasis: float | None = None
    ) -> tuple[Integers, Floats]:
        """The positions and distances of up to `k` admitted rows, nearest first."""

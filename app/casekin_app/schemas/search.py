"""The answers to a search and a classification."""

from casekin_app.schemas.cases import Case, OutlinedRegion
from casekin_app.schemas.collections import Model
from casekin_app.schemas.common import Notice, Reply
from casekin_app.schemas.pacs import StoredReport


class Neighbour(Case):
    distance: float
    closeness: dict[str, float]
    """For `shape`, `texture` and `encoder`: the percentage of the collection that is farther."""


class Hit(Neighbour):
    rank: int


class DifferentialRow(Reply):
    label: str
    probability: float | None
    """Calibrated on held-out patients. Null, with a warning, where that cannot be done."""
    prevalence: float
    nearest: Neighbour | None
    """The case of this label that looks most like the query."""


class Searched(OutlinedRegion):
    others: list[OutlinedRegion]
    """The further images of a query that has several."""
    position: tuple[float, float] | None
    """On the collection's map."""


class SearchResult(Reply):
    hits: list[Hit]
    differential: list[DifferentialRow]
    query: Searched
    warnings: list[Notice]
    model: Model | None
    emphasis: float | None
    """As asked for, or the default. Null if the model ranks in one way only."""
    report: StoredReport | None = None
    """Where the structured report is in the query's study, if one was asked for."""


class Classification(Reply):
    label: str
    classifier: str
    scores: dict[str, float]
    """They rank the labels. For probabilities, see a search's differential."""
    reason: list[str]
    """The decision in words."""
    neighbours: list[Hit]
    query: Searched
    warnings: list[Notice]
    model: Model


class MapPoint(Reply):
    id: str
    label: str | None
    position: tuple[float, float]


class CollectionMap(Reply):
    points: list[MapPoint]
    model: Model | None

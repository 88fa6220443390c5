"""Search a collection by example, or classify a query with the recipe's classifier."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import sqlalchemy as sa

from casekin_indexing.arrays import Floats
from casekin_indexing.errors import CasekinError, Fault, Notice
from casekin_indexing.retrieval.classifier import Evidence
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.catalogue import find_case
from casekin_indexing.services.differential import Candidate, differential
from casekin_indexing.services.hits import PROJECTED_CASES, Hit, look_up
from casekin_indexing.services.live import Live, LiveModels
from casekin_indexing.services.measuring import measure
from casekin_indexing.services.queries import Query, Searched, interpret
from casekin_indexing.services.settling import usable
from casekin_indexing.services.tasks import Overtaken
from casekin_indexing.storage.blobs import MissingBlob
from casekin_indexing.storage.collections import read_collection
from casekin_indexing.storage.database import Row
from casekin_indexing.storage.tables import cases

T = TypeVar("T")

# Rocchio's feedback: how far the query moves towards the liked cases, and away from the others.
_TOWARDS, _AWAY = 0.6, 0.25


@dataclass(frozen=True, kw_only=True)
class Ranking:
    k: int = 10
    per_patient: int = 1
    emphasis: float | None = None
    like: Sequence[str] = ()
    unlike: Sequence[str] = ()
    sort_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Answer:
    searched: Sequence[Searched]
    warnings: list[Notice]
    model: Row | None = None
    hits: list[Hit] = field(default_factory=list)
    differential: list[Candidate] = field(default_factory=list)
    position: tuple[float, float] | None = None
    emphasis: float | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    answer: Answer
    """Its hits are the neighbours that the classifier was shown."""
    classifier: str
    scores: dict[str, float]
    """By label, the winner first."""
    reason: list[str]


class Searcher:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._pool = ThreadPoolExecutor(backend.settings.threads, "describe")
        self.models = LiveModels(backend)

    def close(self) -> None:
        self._pool.shutdown()

    def search(self, name: str, query: Query, ranking: Ranking) -> Answer:
        return _persisting(lambda: self._search(name, query, ranking))

    def classify(self, name: str, query: Query) -> Verdict:
        return _persisting(lambda: self._classify(name, query))

    def map(self, name: str, limit: int) -> tuple[Row | None, list[tuple[Row, Sequence[float]]]]:
        """The live model, and a fair sample of the cases with their places on its map."""
        _, live = self.models.current(name)
        if live is None:
            return None, []
        sample = PROJECTED_CASES.where(cases.c.collection_id == live.row.collection_id)
        with self._backend.database.reading() as connection:
            query = sample.order_by(cases.c.fingerprint).limit(limit)
            rows = connection.execute(query, {"model": live.row.id}).all()
        places = (
            live.model.plane.positions(live.model.space, live.vectors_of(rows)).tolist()
            if rows
            else []
        )
        return live.row, list(zip(rows, places, strict=True))

    def _search(self, name: str, query: Query, ranking: Ranking) -> Answer:
        collection, live = self.models.current(name)
        if live is None:
            return self._without_model(collection, query)
        read = interpret(self._backend, self._pool, live, query)
        vector, disliked = self._with_feedback(live, read.vector, ranking)
        admission = replace(
            read.admission, without_cases=[*read.admission.without_cases, *disliked]
        )
        neighbours = live.index.search(
            vector,
            admission,
            k=ranking.k,
            per_patient=ranking.per_patient,
            emphasis=ranking.emphasis,
        )
        # By looks: on the diagnosis part, every case of a label is equally near.
        nearest = live.index.nearest_of_each_label(read.vector, admission, emphasis=0)
        found = look_up(self._backend.database, live, read.vector, [*neighbours, *nearest.values()])
        hits, examples = (
            found[: len(neighbours)],
            dict(zip(nearest, found[len(neighbours) :], strict=True)),
        )
        candidates, doubts = differential(
            live, read.reading, examples, independent_cases=collection.independent_cases
        )
        x, y = live.model.plane.positions(live.model.space, [read.vector])[0].tolist()
        return Answer(
            searched=read.searched,
            warnings=read.warnings + doubts,
            model=live.row,
            hits=hits if ranking.sort_by is None else _sorted_by(ranking.sort_by, hits),
            differential=candidates,
            position=(x, y),
            emphasis=live.model.space.emphasis(ranking.emphasis),
        )

    def _classify(self, name: str, query: Query) -> Verdict:
        _, live = self.models.current(name)
        if live is None or live.model.judge is None:
            message = "The collection has no labelled, searchable cases to classify by."
            raise CasekinError("no_labels", message, Fault.CONFLICT)
        read = interpret(self._backend, self._pool, live, query)
        wanted = live.recipe.classifier.neighbours
        neighbours = live.index.search(read.vector, read.admission, k=wanted, labelled=True)
        hits = look_up(self._backend.database, live, read.vector, neighbours)
        if not hits:
            message = (
                "No labelled case is left to compare with, once the query's patient is left out."
            )
            raise CasekinError("no_labels", message, Fault.CONFLICT)
        vector, probabilities = read.reading.vector, read.reading.probabilities
        evidence = Evidence(
            vectors=vector[None],
            neighbours=live.model.codes([hit.case.label_key for hit in hits])[None],
            probabilities=None if probabilities is None else probabilities[None],
        )
        scores = live.model.judge.scores(evidence)[0]
        return Verdict(
            answer=Answer(
                searched=read.searched, warnings=read.warnings, model=live.row, hits=hits
            ),
            classifier=live.recipe.document["classifier"]["name"],
            scores={
                live.row.labels[live.model.labels[code]]: float(scores[code])
                for code in np.argsort(-scores, kind="stable")
            },
            reason=live.model.judge.reason(vector, _coordinate_names(live, len(vector)))
            or [_neighbours_in_words(hits)],
        )

    def _with_feedback(
        self, live: Live, vector: Floats, ranking: Ranking
    ) -> tuple[Floats, list[int]]:
        """The query after "more like these, less like those", and the row ids of those."""
        names = {*ranking.like, *ranking.unlike}
        if not names:
            return vector, []
        if live.recipe.metric.takes_series:
            raise CasekinError(
                "unsupported_option", "Series cannot be averaged, so like and unlike do not apply."
            )
        query = PROJECTED_CASES.where(
            cases.c.collection_id == live.row.collection_id, cases.c.name.in_(names)
        )
        with self._backend.database.reading() as connection:
            rows = {row.name: row for row in connection.execute(query, {"model": live.row.id})}
            replaced = read_collection(connection, live.row.collection_id).model_id != live.row.id
        if unknown := sorted(names - rows.keys()):
            if replaced:
                raise Overtaken
            message = f"The collection has no searchable case {unknown[0]!r}."
            raise CasekinError("case_not_found", message, Fault.MISSING)
        moved = vector.copy()
        for chosen, pull in ((ranking.like, _TOWARDS), (ranking.unlike, -_AWAY)):
            if chosen:
                moved += pull * (
                    np.mean(live.placed([rows[name] for name in chosen]), axis=0) - vector
                )
        return moved, [rows[name].id for name in ranking.unlike]

    def _without_model(self, collection: Row, query: Query) -> Answer:
        with self._backend.database.reading() as connection:
            if connection.scalar(sa.select(sa.exists().where(usable(collection.id)))):
                message = (
                    "The collection's first model is still being fitted. Wait for its ingest job."
                )
                raise CasekinError("not_searchable_yet", message, Fault.CONFLICT)
            if query.case is not None:
                find_case(connection, collection.id, query.case)
        searched = [
            Searched(region=measure(each), section=each.described_sections[0])
            for each in query.lesions
        ]
        return Answer(
            searched=searched, warnings=[Notice("empty_collection", "The collection has no cases.")]
        )


def _persisting(attempt: Callable[[], T]) -> T:
    """A deletion or a new model can overtake a search, which then starts again."""
    for pause in (0, 0, 0, 0.05, 0.1, 0.2, 0.4, 0.8):
        try:
            return attempt()
        except (Overtaken, MissingBlob):
            time.sleep(pause)
    raise CasekinError(
        "collection_busy", "The collection is changing too fast. Try again.", Fault.UNAVAILABLE
    )


def _sorted_by(aspect: str, hits: list[Hit]) -> list[Hit]:
    if hits and aspect not in hits[0].closeness:
        known = tuple(hits[0].closeness)
        message = f"This recipe cannot sort by {aspect!r}. It has: {', '.join(known) or 'none'}."
        raise CasekinError("unsupported_option", message, choices=known)
    return sorted(hits, key=lambda hit: -hit.closeness[aspect])


def _neighbours_in_words(hits: Sequence[Hit]) -> str:
    if len(hits) == 1:
        return f"The nearest labelled case, {hits[0].case.name}, is {hits[0].case.label}."
    votes = Counter(hit.case.label for hit in hits).most_common()
    tally = ", ".join(f"{count} {label}" for label, count in votes)
    return f"The {len(hits)} nearest labelled cases are: {tally}."


def _coordinate_names(live: Live, count: int) -> Sequence[str]:
    named = [each.descriptor.feature_names(each.vocabulary) for each in live.describers]
    names = None
    if all(named):
        names = live.model.space.coordinate_names([name for each in named for name in each or ()])
    return names or [f"feature {number}" for number in range(1, count + 1)]

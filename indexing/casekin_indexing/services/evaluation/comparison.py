"""Finished evaluations: reading one, and ranking recipes over those of several collections."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.retrieval.friedman import rank_test
from casekin_indexing.services.evaluation.job import KIND
from casekin_indexing.storage.database import Row


def result_of(job: Row) -> Mapping[str, Any]:
    if job.kind != KIND:
        message = f"The job {job.id} is of kind {job.kind!r}, and only evaluations have scores."
        raise CasekinError("not_an_evaluation", message, Fault.MISSING)
    if job.state != "succeeded":
        message = f"The evaluation {job.id} has no scores, as its state is {job.state!r}."
        raise CasekinError("wrong_job_state", message, Fault.CONFLICT)
    result: Mapping[str, Any] = job.result
    return result


def compare(jobs: Sequence[Row], measure: str) -> dict[str, Any]:
    """Friedman's and Nemenyi's tests on the recipes that all of the evaluations have."""
    [(collection, times)] = Counter(job.collection for job in jobs).most_common(1)
    if times > 1:
        raise _incomparable(
            f"{times} are of {collection!r}, and these tests need separate collections. "
            "On one, evaluate the recipes together and read the result's `differences`"
        )
    results = {job.collection: result_of(job)["recipes"] for job in jobs}
    first, *others = results.values()
    names = [name for name in first if all(name in other for other in others)]
    if len(names) < 2:
        raise _incomparable(f"they must share two recipes or more, and they share {len(names)}")
    for name in names:
        if any(other[name]["recipe"] != first[name]["recipe"] for other in others):
            raise _incomparable(f"{name!r} is not the same recipe in all of them")
    scores = {
        collection: {name: recipes[name][measure] for name in names}
        for collection, recipes in results.items()
    }
    test = rank_test(np.array([list(row.values()) for row in scores.values()]))
    order = np.argsort(test.mean_ranks, kind="stable")
    return {
        "measure": measure,
        "scores": scores,
        "mean_ranks": {names[at]: float(test.mean_ranks[at]) for at in order},
        "statistic": test.statistic,
        "p_value": test.p_value,
        "critical_difference": test.critical_difference,
        "pairs": [
            {"first": names[a], "second": names[b], "p_value": float(test.pair_p_values[a, b])}
            for a, b in combinations(order, 2)
        ],
    }


def _incomparable(reason: str) -> CasekinError:
    return CasekinError("cannot_compare", f"The evaluations cannot be compared: {reason}.")

"""The labels that a query may have: how likely, how common, and the nearest case of each."""

from collections.abc import Mapping
from dataclasses import dataclass

from casekin_indexing.errors import Notice
from casekin_indexing.retrieval.metric import Reading
from casekin_indexing.services.hits import Hit
from casekin_indexing.services.live import Live

# A stray case without a patient does not make a calibration dishonest.
_TOLERATED_UNKNOWN_SHARE = 0.02


@dataclass(frozen=True)
class Candidate:
    label: str
    probability: float | None
    prevalence: float
    nearest: Hit | None


def differential(
    live: Live, reading: Reading, nearest: Mapping[str, Hit], *, independent_cases: bool
) -> tuple[list[Candidate], list[Notice]]:
    """The likeliest first or, without probabilities, the nearest first."""
    counts = live.index.label_counts
    if not counts:
        return [], []
    doubt = _doubt(live, reading, independent_cases)
    probabilities: dict[str, float] = {}
    if doubt is None and reading.probabilities is not None:
        fitted = dict(zip(live.model.labels, reading.probabilities.tolist(), strict=True))
        # A label whose cases have all gone since the fit gives up its share.
        kept = sum(probability for key, probability in fitted.items() if key in counts) or 1.0
        probabilities = {key: probability / kept for key, probability in fitted.items()}
    total = sum(counts.values())
    candidates = [
        Candidate(
            nearest[key].case.label if key in nearest else live.row.labels.get(key, key),
            probabilities.get(key),
            count / total,
            nearest.get(key),
        )
        for key, count in counts.items()
    ]
    candidates.sort(
        key=lambda c: (
            -(c.probability or 0),
            c.nearest.distance if c.nearest else float("inf"),
            c.label,
        )
    )
    return candidates, [doubt] if doubt else []


def _doubt(live: Live, reading: Reading, independent_cases: bool) -> Notice | None:
    summary = live.row.summary
    unknown = summary["labelled_without_patient"]
    if not live.recipe.metric.calibrates:
        message = f"The recipe {live.recipe.name!r} ranks cases but gives no probabilities."
        return Notice("no_probabilities", message)
    if reading.probabilities is None:
        message = "There are too few labelled patients to calibrate, so no probabilities."
        return Notice("too_small_to_calibrate", message)
    if unknown > _TOLERATED_UNKNOWN_SHARE * summary["labelled"] and not independent_cases:
        message = (
            f"{unknown:,} cases have no patient and may be slices of one lesion, so there are no "
            "probabilities. If each is another person's, set the collection's independent_cases."
        )
        return Notice("patients_unknown", message)
    return None

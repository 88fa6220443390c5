"""Euclidean distance between descriptors, as they are or after the usual preparations."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Integers
from casekin_indexing.pca import principal_components
from casekin_indexing.retrieval.feature_selection import by_tree, by_variance_ratio
from casekin_indexing.retrieval.linear import LinearSpace, Sample, draw_sample
from casekin_indexing.retrieval.metric import UNLABELLED, Metric, Space, Training

_SELECTORS = {"tree": by_tree, "f-test": by_variance_ratio}


@dataclass(frozen=True, kw_only=True)
class Euclidean(Metric):
    space: ClassVar[type[Space]] = LinearSpace

    standardise: bool = False
    """Give every feature unit variance, for features in different units."""
    selection: Literal["tree", "f-test"] | None = None
    """Keep only the features that tell the labels apart; all of them, if none is found to."""
    dimensions: Annotated[int, Ge(1), Le(1024)] | None = None
    """Keep this many principal components."""

    def fit(self, training: Training) -> LinearSpace:
        everyone = np.arange(len(training.labels))
        sample = draw_sample(training, everyone, standardise=self.standardise)
        kept = self._selected(sample)
        chosen: dict[str, float] = {} if kept is None else {"features": len(kept)}
        if self.dimensions is None:
            # Unscaled features are left uncentred too, so that a tree's reason is in their units.
            mean = sample.mean if (sample.scale != 1).any() else np.zeros_like(sample.mean)
            return LinearSpace(mean=mean, scale=sample.scale, kept=kept, chosen=chosen)
        rows = sample.rows if kept is None else sample.rows[:, kept]
        axes = principal_components(rows, self.dimensions).axes
        return LinearSpace(
            mean=sample.mean, scale=sample.scale, kept=kept, axes=axes, chosen=chosen
        )

    def _selected(self, sample: Sample) -> Integers | None:
        labelled = sample.labels != UNLABELLED
        if self.selection is None or len(np.unique(sample.labels[labelled])) < 2:
            return None
        kept = _SELECTORS[self.selection](sample.rows[labelled], sample.labels[labelled])
        return kept if len(kept) else None

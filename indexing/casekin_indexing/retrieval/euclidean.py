"""Euclidean distance between descriptors, as they are or after the usual preparations."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.pca import principal_components
from casekin_indexing.retrieval.linear import LinearSpace, draw_sample
from casekin_indexing.retrieval.metric import Metric, Space, Training


@dataclass(frozen=True, kw_only=True)
class Euclidean(Metric):
    space: ClassVar[type[Space]] = LinearSpace

    standardise: bool = False
    """Give every feature unit variance, for features in different units."""
    dimensions: Annotated[int, Ge(1), Le(1024)] | None = None
    """Keep this many principal components."""

    def fit(self, training: Training) -> LinearSpace:
        everyone = np.arange(len(training.labels))
        sample = draw_sample(training, everyone, standardise=self.standardise)
        if self.dimensions is None:
            return LinearSpace(mean=sample.mean, scale=sample.scale)
        axes = principal_components(sample.rows, self.dimensions).axes
        return LinearSpace(mean=sample.mean, scale=sample.scale, axes=axes)

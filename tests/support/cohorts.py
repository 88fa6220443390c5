"""Synthetic collections as a metric sees them: patients whose slices resemble each other."""

from dataclasses import dataclass

import numpy as np

from casekin_indexing.retrieval.metric import Training


@dataclass
class Cohort:
    features: list
    labels: np.ndarray
    groups: np.ndarray

    def read(self, rows):
        return [matrix[rows] for matrix in self.features]

    @property
    def training(self):
        aspects = ("texture", "shape")
        return Training(read=self.read, labels=self.labels, groups=self.groups, aspects=aspects)


def cohort(patient_labels, *, slices=3, signal=1.0, seed=0):
    """The first descriptor tells the label, in the same way for any seed. The second is noise."""
    rng = np.random.default_rng(seed + 1)
    groups = np.repeat(np.arange(len(patient_labels)), slices)
    labels = np.asarray(patient_labels)[groups]
    centres = np.random.default_rng(0).normal(size=(256, 24)) * signal

    def scatter(width):
        patients = rng.normal(size=(len(patient_labels), width))
        return patients[groups] + 0.4 * rng.normal(size=(len(groups), width))

    features = [centres[labels] + scatter(24), 50 + 10 * scatter(10)]
    return Cohort([matrix.astype(np.float32) for matrix in features], labels, groups)

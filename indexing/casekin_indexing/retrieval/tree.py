"""A pruned decision tree, grown by scikit-learn and kept as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Rows
from casekin_indexing.retrieval.classifier import Classifier, Evidence, Judge
from casekin_indexing.retrieval.inner_folds import inner_folds
from casekin_indexing.retrieval.linear import in_turns

# Each split weighs at most this many features, and a tree at most this many values at its root.
_MAX_FEATURES = 512
_MAX_VALUES = 2**21
_MAX_CASES = 10_000
_PRUNING_TRIALS = 8
_LEAF = -1


@dataclass(frozen=True, kw_only=True)
class Tree(Judge):
    """Each array has a row for each node. The root is first."""

    features: Integers
    thresholds: Floats
    children: Integers
    """The next node where the feature is at most the threshold, and where it is above."""
    counts: Floats
    """(node, label code): the training cases that reach it."""

    def scores(self, evidence: Evidence) -> Floats:
        leaves = [self._path(vector)[-1] for vector in evidence.vectors]
        shares: Floats = self.counts[leaves] / self.counts[leaves].sum(axis=1, keepdims=True)
        return shares

    def reason(self, vector: Floats, coordinate_names: Sequence[str]) -> list[str]:
        *forks, leaf = self._path(vector)
        steps = []
        for node in forks:
            feature, threshold = self.features[node], self.thresholds[node]
            side = "at most" if vector[feature] <= threshold else "above"
            steps.append(
                f"{coordinate_names[feature]} is {vector[feature]:.4g}, {side} {threshold:.4g}"
            )
        most, total = int(self.counts[leaf].max()), int(self.counts[leaf].sum())
        cases = "training cases that meet these tests" if forks else "training cases"
        opening = [] if forks else ["no feature tells the labels apart reliably"]
        return [*opening, *steps, f"{most} of the {total} {cases} have this label"]

    def _path(self, vector: Floats) -> list[int]:
        path = [0]
        while self.children[node := path[-1], 0] != _LEAF:
            above = vector[self.features[node]] > self.thresholds[node]
            path.append(int(self.children[node, int(above)]))
        return path


@dataclass(frozen=True, kw_only=True)
class PrunedTree(Classifier):
    """Splits by information gain, and prunes by cost and complexity."""

    judge: ClassVar[type[Judge]] = Tree

    pruning: Annotated[float, Ge(0), Le(1)] | None = None
    """The bits a case that a leaf must save. Unless given, held-out training patients choose it."""

    def fit(self, vectors: Rows, labels: Integers, groups: Integers) -> Tree:
        picked = affordable(labels, len(vectors[0]))
        rows, labels, groups = np.asarray(vectors)[picked], labels[picked], groups[picked]
        pruning = _best_pruning(rows, labels, groups) if self.pruning is None else self.pruning
        grown = grow(rows, labels, pruning)
        nodes = grown.tree_
        counts = np.zeros((nodes.node_count, labels.max() + 1))
        counts[:, grown.classes_] = np.rint(nodes.value[:, 0] * nodes.n_node_samples[:, None])
        return Tree(
            features=nodes.feature.copy(),
            thresholds=nodes.threshold.copy(),
            children=np.column_stack([nodes.children_left, nodes.children_right]),
            counts=counts,
        )


def affordable(labels: Integers, width: int) -> Integers:
    """The positions of as many cases as a tree is grown on."""
    return in_turns(labels, min(_MAX_CASES, _MAX_VALUES // min(width, _MAX_FEATURES)))


def grow(rows: Floats, labels: Integers, pruning: float = 0.0) -> Any:
    """A fitted `DecisionTreeClassifier`."""
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_features=min(rows.shape[1], _MAX_FEATURES),
        ccp_alpha=pruning,
        random_state=0,
    )
    return tree.fit(rows, labels)


def _best_pruning(rows: Floats, labels: Integers, groups: Integers) -> float:
    """The hardest pruning among those that label the most held-out cases rightly."""
    folds = list(inner_folds(labels, groups, 3))
    if not folds:
        return 0.0
    # From leaves that save two bits over all the cases, to leaves that save a fifth of a bit each.
    trials = np.geomspace(0.2, min(2 / len(rows), 0.02), _PRUNING_TRIALS)
    right = [
        sum(
            np.sum(grow(rows[learnt], labels[learnt], trial).predict(rows[held]) == labels[held])
            for learnt, held in folds
        )
        for trial in trials
    ]
    return float(trials[np.argmax(right)])

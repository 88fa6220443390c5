import numpy as np
import pytest
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from casekin_indexing.retrieval.classifier import Evidence
from casekin_indexing.retrieval.knn import NearestNeighbours
from casekin_indexing.retrieval.svm import SupportVectorMachine
from casekin_indexing.retrieval.tree import PrunedTree
from casekin_indexing.storage.model_files import dump, load, rebuild
from tests.support.cohorts import cohort

pytestmark = pytest.mark.filterwarnings("error")


def stored(classifier, rows, labels, groups=None):
    groups = np.arange(len(labels)) if groups is None else groups
    judge = classifier.fit(np.asarray(rows, np.float32), np.asarray(labels), groups)
    return rebuild(classifier.judge, load(dump(judge)))


def guesses(judge, vectors, neighbours=None):
    neighbours = np.zeros((len(vectors), 1), int) if neighbours is None else np.array(neighbours)
    return judge.scores(
        Evidence(vectors=vectors, neighbours=neighbours, probabilities=None)
    ).argmax(1)


def past_and_new(codes):
    past, new = (cohort(codes * 15, signal=0.4, seed=seed) for seed in (0, 1))
    return past.features[0], past.labels, new.features[0]


@pytest.mark.parametrize("codes", [[0, 1], [0, 1, 2, 3], [1, 3, 4]])
def test_the_stored_svm_agrees_with_scikit_learn(codes):
    rows, labels, queries = past_and_new(codes)
    judge = stored(SupportVectorMachine(penalty=3, sharpness=0.5), rows, labels)
    reference = SVC(C=3, gamma=0.5 / rows.var(axis=0).sum(), break_ties=True).fit(rows, labels)
    np.testing.assert_array_equal(guesses(judge, queries), reference.predict(queries))


def test_the_svm_chooses_a_kernel_sharp_enough_for_stripes():
    rows = np.random.default_rng(0).uniform(0, 6, (300, 1))
    judge = stored(SupportVectorMachine(), rows, rows[:, 0].astype(int) % 2)
    assert guesses(judge, np.arange(6)[:, None] + 0.5).tolist() == [0, 1] * 3


@pytest.mark.parametrize("codes", [[0, 1], [1, 3, 4]])
@pytest.mark.parametrize("pruning", [0, 0.04])
def test_the_stored_tree_agrees_with_scikit_learn(codes, pruning):
    rows, labels, queries = past_and_new(codes)
    judge = stored(PrunedTree(pruning=pruning), rows, labels)
    reference = DecisionTreeClassifier(criterion="entropy", ccp_alpha=pruning, random_state=0)
    np.testing.assert_array_equal(
        guesses(judge, queries), reference.fit(rows, labels).predict(queries)
    )


def test_pruning_removes_the_splits_that_fit_noise():
    random = np.random.default_rng(0)
    rows = random.uniform(size=(400, 4))
    labels = ((rows[:, 2] > 0.5) ^ (random.random(400) < 0.1)).astype(int)
    assert len(stored(PrunedTree(pruning=0), rows, labels).features) > 30
    assert stored(PrunedTree(), rows, labels).features[0] == 2
    assert len(stored(PrunedTree(), rows, labels).features) == 3


def test_the_trees_reason_is_its_path_in_words():
    rows = [[1, 0]] * 5 + [[1, 4]] * 5 + [[3, 0]] * 2 + [[3, 4]] * 3
    judge = stored(PrunedTree(pruning=0), rows, [0] * 12 + [1] * 3)
    assert judge.reason(np.array([2.5, 1]), ["size", "choline"]) == [
        "size is 2.5, above 2",
        "choline is 1, at most 2",
        "2 of the 2 training cases that meet these tests have this label",
    ]


def test_a_tree_with_no_splits_says_so():
    reason = stored(PrunedTree(), np.ones((3, 1)), [0, 0, 1]).reason(np.ones(1), ["size"])
    assert reason == [
        "no feature tells the labels apart reliably",
        "2 of the 3 training cases have this label",
    ]


def test_the_majority_of_neighbours_wins_and_a_tie_goes_to_the_nearest():
    judge = stored(NearestNeighbours(k=4), np.eye(3), [0, 1, 2])
    neighbours = [[0, 1, 2, 2], [2, 1, 1, 2], [1, 0, 0, 1]]
    assert guesses(judge, np.eye(3), neighbours).tolist() == [2, 2, 1]


@pytest.mark.parametrize("classifier", [NearestNeighbours(), SupportVectorMachine(), PrunedTree()])
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (np.ones((1, 3)), [0]),
        (np.eye(4), [0] * 4),
        (np.eye(2), [0, 1]),
        (np.ones((9, 2)), [0, 0, 1] * 3),
    ],
    ids=["one case", "one label", "two cases", "duplicates"],
)
def test_an_awkward_collection_is_classified(classifier, rows, labels):
    assert guesses(stored(classifier, rows, labels), rows[:1]).tolist() == [0]

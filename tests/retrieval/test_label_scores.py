import numpy as np
import pytest
from scipy.stats import bootstrap, rankdata
from sklearn import metrics
from sklearn.calibration import calibration_curve

from casekin_indexing.retrieval.intervals import estimate
from casekin_indexing.retrieval.label_scores import (
    auc_by_case,
    confusion_matrix,
    reliability,
    sensitivity_and_specificity,
)


@pytest.fixture
def guesses():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    weights = np.exp(rng.normal(size=(300, 3)) + np.eye(3)[truth])
    return weights / weights.sum(axis=1, keepdims=True), truth


def test_confusions_agree_with_scikit_learn(guesses):
    probabilities, truth = guesses
    predicted = probabilities.argmax(axis=1)
    confusion = confusion_matrix(truth, predicted, 3)
    assert (confusion == metrics.confusion_matrix(truth, predicted)).all()
    for label, found in enumerate(zip(*sensitivity_and_specificity(confusion), strict=True)):
        rest, own = metrics.recall_score(truth == label, predicted == label, average=None)
        assert found == pytest.approx((own, rest))


def test_auc_agrees_with_scikit_learn_when_scores_tie(guesses):
    scores, truth = guesses[0].round(1), guesses[1]
    expected = [metrics.roc_auc_score(truth == label, scores[:, label]) for label in range(3)]
    assert auc_by_case(scores, truth).mean(axis=0) == pytest.approx(expected)


def test_the_aucs_interval_is_that_of_ranking_every_resample_again(guesses):
    def auc(scores, has, axis):
        positives, count = has.sum(axis), has.shape[axis]
        wins = (rankdata(scores, axis=axis) * has).sum(axis) - positives * (positives + 1) / 2
        return wins / (positives * (count - positives))

    scores, truth = guesses
    expected = bootstrap(
        (scores[:, 1], truth == 1), auc, paired=True, method="percentile", n_resamples=2000, rng=0
    )
    found = estimate(auc_by_case(scores, truth)[:, 1], np.arange(300))
    assert found.interval == pytest.approx(expected.confidence_interval, abs=0.007)


def test_a_label_without_cases_has_no_auc():
    values = auc_by_case(np.eye(3)[:2], np.array([0, 1]))
    assert values.mean(axis=0) == pytest.approx([1, 1, np.nan], nan_ok=True)


def test_the_calibration_curve_agrees_with_scikit_learn(guesses):
    probabilities, truth = guesses
    right = probabilities.argmax(axis=1) == truth
    accuracy, confidence = calibration_curve(right, probabilities.max(axis=1), n_bins=10)
    found = reliability(probabilities, truth)
    assert found.accuracy == pytest.approx(accuracy)
    assert found.confidence == pytest.approx(confidence)


def test_calibration_error_weighs_each_band_by_its_cases():
    probabilities = np.array([[1, 0]] * 3 + [[0.55, 0.45]])
    error = reliability(probabilities, np.array([0, 0, 1, 0])).error
    assert error == pytest.approx(3 / 4 * 1 / 3 + 1 / 4 * 0.45)

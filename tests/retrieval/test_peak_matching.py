import numpy as np
import pytest

from casekin_indexing.descriptors.css import PEAKS, CurvatureScaleSpace
from casekin_indexing.retrieval.peak_matching import PeakMatching, PeakSpace
from tests.support.shapes import AWKWARD, blob, described, disk, flower, training_of


def outline(peaks, circularity=0.5, eccentricity=2):
    padded = np.zeros((PEAKS, 2))
    padded[: len(peaks)] = np.reshape(peaks, (-1, 2))
    return np.array([circularity, eccentricity, *padded.T.ravel()], np.float32)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (outline([(0.5, 0), (0.2, 0.3)]), 0),
        (outline([(0.5, 0.9), (0.2, 0.2)]), 0),
        (outline([(0.5, 0), (0.2, 0.7)]), 0),
        (outline([(0.5, 0), (0.16, 0.33)]), 0.05),
        (outline([(0.5, 0), (0.1, 0.5)]), 0.2 + 0.1),
        (outline([(0.5, 0), (0.45, 0.3)]), 0.25),
        (outline([]), 0.5 + 0.2),
        (outline([(0.5, 0), (0.2, 0.3)], circularity=1, eccentricity=8), 0.3 / 2 + 0.4 * 3 / 4),
    ],
    ids=["same", "shifted", "mirrored", "near", "far", "higher", "convex", "proportions"],
)
def test_distances_worked_out_by_rule(other, expected):
    pair = [outline([(0.5, 0), (0.2, 0.3)]), other]
    found = PeakSpace().distances(pair, pair)
    assert found == pytest.approx(expected * (1 - np.eye(2)), abs=1e-6)


def test_a_rival_for_the_highest_peak_is_tried_too():
    first = outline([(0.50, 0), (0.49, 0.4), (0.2, 0.15)])
    second = outline([(0.50, 0), (0.49, 0.6), (0.2, 0.75)])
    assert PeakSpace().distances([first], [second]) == pytest.approx(0.02, abs=1e-6)


def test_a_turned_mirrored_and_enlarged_copy_is_the_nearest_admitted_case():
    masks = [blob(60), disk(30), flower(2), flower(3), blob(90), *AWKWARD.values()]
    features = [np.array([described(CurvatureScaleSpace(), mask) for mask in masks])]
    space = PeakMatching().fit(training_of(*features))
    scanner = space.scanner()
    scanner.add(space.project(features))
    query = described(CurvatureScaleSpace(), np.fliplr(blob(120, turn=1)))
    positions, distances = scanner.nearest(query, 99, np.arange(len(masks)) > 0)
    assert positions[0] == 4
    assert sorted(positions) == list(range(1, len(masks)))
    assert np.isfinite(distances).all()

import numpy as np
import pytest
from skimage.transform import hough_line

from casekin_indexing.descriptors.hough import HoughSignature, simplified
from casekin_indexing.imaging.outline import evenly_spaced, trace
from tests.support.shapes import blob, described

HOUGH = HoughSignature()


def test_a_rectangle_matches_the_accumulator_of_scikit_image():
    mask = np.ones((61, 121), bool)
    border = mask.copy()
    border[1:-1, 1:-1] = False
    votes, _, _ = hough_line(border, np.deg2rad(np.arange(180)))
    squares = (votes.astype(float) ** 2).sum(axis=0)
    # Its cells of ρ start from a corner and ours from the centre, which tells where a side spans
    # barely more than one cell: a degree off its normal.
    ratios = np.delete(described(HOUGH, mask) / (squares / squares.mean()), [1, 179])
    assert ratios == pytest.approx(1, abs=0.1)


def test_the_signature_peaks_at_the_normals_of_the_long_and_then_the_short_sides():
    signature = described(HOUGH, np.ones((61, 121), bool))
    # Two sides of 121 votes and 59 lines of 2; two sides of 61 votes and 119 lines of 2.
    assert signature[90] / signature[0] == pytest.approx(
        (2 * 121**2 + 59 * 4) / (2 * 61**2 + 119 * 4)
    )
    assert signature.argmax() == 90
    assert signature.mean() == pytest.approx(1)


def test_a_quarter_turn_shifts_the_signature_by_ninety_degrees():
    expected = np.roll(described(HOUGH, blob()), 90)
    assert described(HOUGH, np.rot90(blob())) == pytest.approx(expected, rel=0.01)


def test_the_simplified_outline_starts_farthest_out_and_stays_within_the_tolerance():
    outline = trace(blob()) - 50
    polygon = simplified(outline, 2)
    assert len(polygon) < 20
    assert np.hypot(*polygon[0]) == pytest.approx(np.hypot(*outline.T).max())
    gaps = np.linalg.norm(outline[:, None] - evenly_spaced(polygon, 2000), axis=2)
    assert gaps.min(axis=1).max() <= 2.01

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from casekin_indexing.imaging.nyul import StandardScale, landmarks

MARKS = [np.array([0.0, 20, 100]), np.array([100.0, 220, 400])]


def test_landmarks_are_percentiles_of_the_foreground():
    pixels = np.zeros((100, 100), np.float32)
    pixels[:20] = np.linspace(500, 600, 2000).reshape(20, 100)
    np.testing.assert_allclose(landmarks(pixels), [501, 550, 599], atol=0.1)


@given(
    arrays(
        np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e6, 1e6, width=32)
    )
)
def test_landmarks_always_rise(pixels):
    assert np.all(np.diff(landmarks(pixels)) > 0)


def test_each_images_landmarks_go_to_the_standard_ones():
    scale = StandardScale.learn(MARKS, [False, False])
    for marks in MARKS:
        np.testing.assert_allclose(scale.apply(marks, marks, False), [0, 0.3, 1], atol=1e-6)


def test_the_pieces_are_linear_and_continue_past_the_ends():
    scale = StandardScale.learn(MARKS, [False, False])
    standard = scale.apply(np.array([-20.0, 10, 60, 180]), MARKS[0], False)
    np.testing.assert_allclose(standard, [-0.3, 0.15, 0.65, 1.7], atol=1e-6)


def test_a_calibrated_value_means_the_same_in_every_image():
    scale = StandardScale.learn(MARKS, [True, True])
    for marks in MARKS:
        np.testing.assert_allclose(
            scale.apply(np.array([50.0, 150, 250]), marks, True), [0, 0.5, 1]
        )

import numpy as np
import pytest
from scipy.integrate import quad

from casekin_indexing.descriptors.art import AngularRadialTransform
from tests.support.shapes import blob, described, enlarged, polar

ART = AngularRadialTransform()


def test_opposite_sectors_match_their_integrals():
    distance, angle = polar(150)
    bow_tie = (distance <= 150) & (np.abs(np.sin(angle)) <= np.sin(np.pi / 4))
    radial = [1, *(quad(lambda r, n=n: 4 * r * np.cos(np.pi * n * r), 0, 1)[0] for n in (1, 2))]
    angular = [np.sinc(m / 4) if m % 2 == 0 else 0 for m in range(12)]
    expected = np.abs(np.outer(radial, angular)).ravel()[1:]
    assert described(ART, bow_tie) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("change", [np.rot90, np.fliplr, lambda mask: enlarged(mask, 3)])
def test_quarter_turns_mirroring_and_size_are_ignored(change):
    assert described(ART, change(blob())) == pytest.approx(described(ART, blob()), abs=1e-6)


def test_any_rotation_is_ignored_up_to_the_pixel_grid():
    expected = described(ART, blob(120))
    assert described(ART, blob(120, turn=0.6)) == pytest.approx(expected, abs=0.02)

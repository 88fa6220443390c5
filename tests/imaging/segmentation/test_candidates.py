import numpy as np
import pytest

from casekin_indexing.imaging.segmentation.candidates import level_contours, star_contours
from casekin_indexing.imaging.segmentation.contours import Contours, Edges
from tests.support.phantoms import ellipse

CENTRE = np.array([48.0, 48.0])


def disk(radius):
    return ellipse(*CENTRE, radius, radius, (96, 96)).astype(np.float32)


@pytest.mark.parametrize(("polarity", "radius"), [(1, 12), (-1, 24)])
def test_polarity_chooses_between_the_two_edges_of_a_bright_ring(polarity, radius):
    centres, radii = CENTRE[None] + (3, -2), np.geomspace(6, 36, 40)
    found = star_contours(Edges.of(disk(24) - disk(12)), centres, radii, np.array([polarity]))
    assert np.linalg.norm(found - CENTRE, axis=-1) == pytest.approx(radius, abs=1.5)


@pytest.mark.parametrize("picture", [disk(20), 1 - disk(20)])
def test_level_lines_of_a_disk_have_its_area_and_outward_normals(picture):
    contours = Contours(level_contours(Edges.of(picture), min_area=50))
    assert np.median(contours.areas) == pytest.approx(np.pi * 20**2, rel=0.02)
    assert ((contours.normals * (contours.points - CENTRE)).sum(axis=-1) > 0).all()

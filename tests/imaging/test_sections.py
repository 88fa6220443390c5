import numpy as np

from casekin_indexing import limits
from casekin_indexing.imaging.sections import representative
from tests.support.files import lesions, tiff


def test_the_largest_section_leads_and_slivers_do_not_follow():
    assert representative(dict(enumerate([1, 6, 8, 9, 10, 9, 8, 6, 1], 20))) == (24, 22, 26)
    assert representative({3: 10, 4: 10, 5: 10, 6: 10, 7: 30}) == (7,)


def test_a_long_region_is_thinned_for_viewing_but_measured_whole(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_PIXELS", 12 * 25)
    pixels = np.arange(40, dtype=np.uint8).repeat(25).reshape(40, 5, 5)
    labels = np.zeros_like(pixels)
    labels[:, 0, 0] = labels[13, :2, :2] = 1
    labels[5:7, 4, 4] = 2
    long, short = lesions(tiff(pixels), tiff(labels))
    assert (long.voxels, long.mean_intensity) == (43, pixels[labels == 1].mean())
    assert [section.number for section in long.sections] == sorted([13, *range(0, 40, 4)])
    assert [notice.code for notice in long.warnings] == ["slices_thinned"]
    assert (len(short.sections), short.warnings) == (2, ())

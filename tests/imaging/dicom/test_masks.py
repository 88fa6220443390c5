import numpy as np
import pytest
from pydicom import uid

from tests.support.files import lesion, lesions, refused, zipped
from tests.support.scans import (
    LESION,
    VOXELS,
    ct_series,
    dataset,
    encoded,
    functional_groups,
    image,
    segmentation,
    structure_set,
)

SLICES = ct_series()
IMAGE = zipped(map(encoded, SLICES))
MEAN = pytest.approx(VOXELS[LESION].mean())


def square(low, high):
    return [(low, low), (high, low), (high, high), (low, high)]


def test_overlapping_segments_are_chosen_by_name_or_number():
    mask = encoded(segmentation({"Tumour": LESION, "Core": LESION & (VOXELS > 190)}))
    assert [each.name for each in lesions(IMAGE, mask)] == ["Tumour", "Core"]
    assert lesion(IMAGE, mask, regions=("tumour",)).mean_intensity == MEAN
    assert lesion(IMAGE, mask, regions=("2",)).voxels == (VOXELS[LESION] > 190).sum()


def test_segments_with_one_name_are_told_apart():
    mask = segmentation({"a": LESION, "b": ~LESION})
    for item in mask.SegmentSequence:
        item.SegmentLabel = "Node"
    assert [each.name for each in lesions(IMAGE, encoded(mask))] == ["Node (1)", "Node (2)"]


def test_frames_that_start_inside_a_byte_are_read():
    assert lesion(IMAGE, encoded(segmentation({"a": LESION[:, :23, :43]}))).mean_intensity == MEAN


def eight_bit(planes, kind, segments, **attributes):
    groups = functional_groups(range(len(planes)))
    items = [dataset(SegmentNumber=number, SegmentLabel=name) for number, name in segments.items()]
    attributes |= groups | {"SegmentationType": kind, "SegmentSequence": items}
    return image(planes.astype(np.uint8), uid.SegmentationStorage, **attributes)


def test_a_fractional_segment_is_cut_at_half():
    mask = eight_bit(np.where(LESION, 50, 49), "FRACTIONAL", {1: "a"}, MaximumFractionalValue=100)
    assert lesion(IMAGE, encoded(mask)).mean_intensity == MEAN


@pytest.mark.parametrize(("background", "tumour"), [(0, 255), (5, 0)])
def test_a_label_maps_padding_is_not_a_segment(background, tumour):
    names = {background: "Background", tumour: "Tumour"}
    mask = eight_bit(np.where(LESION, tumour, background), "LABELMAP", names)
    mask.add_new("PixelPaddingValue", "US", background)
    found = lesion(IMAGE, encoded(mask))
    assert (found.name, found.mean_intensity) == ("Tumour", MEAN)


def test_frames_without_positions_follow_their_source_images():
    mask = segmentation({"Tumour": LESION}, SLICES)
    for own in mask.PerFrameFunctionalGroupsSequence:
        del own.PlanePositionSequence
    assert lesion(IMAGE, encoded(mask)).mean_intensity == MEAN
    with refused("outline_of_other_images"):
        lesion(zipped(map(encoded, ct_series())), encoded(mask))


def test_an_outline_from_another_frame_of_reference_is_refused_though_it_would_fit():
    with refused("outline_of_other_images"):
        lesion(IMAGE, encoded(segmentation({"Tumour": LESION}, FrameOfReferenceUID="2.25.9")))


def test_a_swapped_series_and_segmentation_are_refused():
    with refused("not_an_image", "swapped"):
        lesion(encoded(segmentation({"Tumour": LESION})), IMAGE)


def test_a_mask_may_be_a_series_of_images():
    mask = zipped(map(encoded, ct_series(LESION.astype(np.int16), Modality="OT")))
    assert lesion(IMAGE, mask).mean_intensity == MEAN
    with refused("not_a_mask"):
        lesion(mask, IMAGE)


def test_an_outline_zipped_with_its_series_is_used_only_as_the_mask():
    both = zipped(map(encoded, [*SLICES, segmentation({"Tumour": LESION})]))
    assert lesion(both, both).mean_intensity == MEAN
    assert [notice.code for notice in lesion(both).warnings] == ["outline_unused"]


def test_contours_are_filled_at_pixel_centres_with_holes_and_without_degenerate_ones():
    rings = [
        (2, square(4.5, 14.5)),
        (2, square(7.5, 10.5)),
        (4, [(20.5, 0.5), (30.5, 0.5), (30.5, 2.5), (20.5, 2.5)]),
        (5, [(1, 1)]),
        (5, [(1, 1), (9, 9)]),
    ]
    found = lesion(IMAGE, encoded(structure_set(rings)))
    expected = np.zeros_like(LESION)
    expected[2, 5:15, 5:15] = expected[4, 1:3, 21:31] = True
    expected[2, 8:11, 8:11] = False
    assert (found.name, found.warnings) == ("GTV", ())
    np.testing.assert_equal(
        {s.number: s.mask for s in found.sections}, {2: expected[2], 4: expected[4]}
    )


def test_contours_finer_than_the_slices_do_not_cancel():
    rings = [(level, square(4.5, 14.5)) for level in (1.7, 2, 2.3)]
    assert lesion(IMAGE, encoded(structure_set(rings))).voxels == 100


def test_contours_beyond_the_series_are_reported_or_refused():
    partly = lesion(IMAGE, encoded(structure_set([(6, square(4.5, 14.5)), (7, square(1, 30))])))
    assert (partly.voxels, partly.warnings[0].code) == (100, "outline_incomplete")
    with refused("mask_outside_image", r"z 160\.0 to 160\.0.*z 110\.0 to 125\.0"):
        lesion(IMAGE, encoded(structure_set([(20, square(1, 30))])))

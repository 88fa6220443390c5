import io

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.support.files import lesion, refused, shown, zipped
from tests.support.scans import VOXELS, ct_series, dataset, encoded, functional_groups, image

STORED = (VOXELS[2] + 1024).astype(np.uint16)
ENCODERS = {
    uid.JPEGLosslessSV1: lambda p: imagecodecs.jpeg8_encode(p, lossless=True, bitspersample=16),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda p: imagecodecs.jpeg2k_encode(
        p, codecformat="j2k", reversible=True
    ),
}


def compressed(syntax, frames, pixels=STORED, **attributes):
    instance = image(pixels, PixelData=encapsulate(frames), **attributes)
    instance["PixelData"].VR = "OB"
    instance.file_meta.TransferSyntaxUID = syntax
    return encoded(instance)


@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_compressed_frames_equal_the_plain_ones(syntax):
    stack = np.array([STORED, STORED + 9])
    file = compressed(syntax, [ENCODERS[syntax](plane) for plane in stack], stack)
    np.testing.assert_array_equal(shown(file), stack)
    np.testing.assert_array_equal(shown(file, slice=1), stack[1:])


@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_a_damaged_frame_is_refused_by_its_transfer_syntax(syntax, capfd):
    for frame in (ENCODERS[syntax](STORED)[:300], ENCODERS[syntax](STORED.T.copy())):
        with refused("undecodable_pixels") as caught:
            shown(compressed(syntax, [frame]))
        assert syntax.name in caught.value.message
    assert capfd.readouterr() == ("", "")


def test_lossless_colour_becomes_grey():
    colour = np.random.default_rng(0).integers(0, 256, (*STORED.shape, 3), np.uint8)
    frame = imagecodecs.jpeg8_encode(colour, lossless=True, colorspace="RGB", outcolorspace="RGB")
    layout = {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0}
    file = compressed(uid.JPEGLosslessSV1, [frame], colour[..., 0], **layout)
    np.testing.assert_allclose(shown(file)[0], colour @ [0.299, 0.587, 0.114], atol=1)


def test_a_syntax_without_a_decoder_is_named():
    with refused("undecodable_pixels", "MPEG2"):
        shown(compressed(uid.MPEG2MPML, [bytes(64)]))


def test_rle_equals_the_plain_file():
    instance = image(VOXELS)
    instance.compress(uid.RLELossless)
    np.testing.assert_array_equal(shown(encoded(instance)), VOXELS)


@pytest.mark.parametrize("implicit", [True, False])
def test_a_file_without_a_preamble_is_read(implicit):
    instance, out = image(STORED), io.BytesIO()
    del instance.file_meta
    pydicom.dcmwrite(out, instance, implicit_vr=implicit, little_endian=True)
    np.testing.assert_array_equal(shown(out.getvalue()), [STORED])


@pytest.mark.parametrize("shape", [None, "INVERSE"])
def test_monochrome1_is_inverted_once_after_rescaling(shape):
    instance = image(
        STORED,
        Modality="CR",
        BitsStored=12,
        PhotometricInterpretation="MONOCHROME1",
        PresentationLUTShape=shape,
        RescaleSlope=0.5,
        RescaleIntercept=100,
    )
    np.testing.assert_array_equal(shown(encoded(instance))[0], 100 + 0.5 * (4095 - STORED))


def test_each_slice_has_its_own_slope():
    series, slopes = ct_series(Modality="PT", RescaleIntercept=0), np.arange(1, 8) / 8
    for instance, slope in zip(series, slopes, strict=True):
        instance.RescaleSlope = slope
    file = zipped(map(encoded, series))
    np.testing.assert_array_equal(shown(file), (VOXELS + 1024) * slopes[:, None, None])
    assert not lesion(file).calibrated


def test_an_enhanced_file_takes_scaling_and_place_from_its_functional_groups():
    order = [3, 0, 6, 1, 5, 2, 4]
    groups = functional_groups(order)
    for own, number in zip(groups["PerFrameFunctionalGroupsSequence"], order, strict=True):
        own.PixelValueTransformationSequence = [dataset(RescaleSlope=1, RescaleIntercept=-number)]
    stored = np.array([VOXELS[number] + number for number in order])
    file = encoded(image(stored, uid.EnhancedCTImageStorage, **groups))
    np.testing.assert_array_equal(shown(file), VOXELS)
    assert lesion(file).spacing_mm == 0.75


def test_padding_is_left_out_whether_or_not_it_is_declared():
    for value, declared in ((-3000, False), (-1200, True)):
        pixels = VOXELS[2].copy()
        pixels[-5:] = value
        instance = image(pixels)
        if declared:
            instance.add_new("PixelPaddingValue", "US", value + 2**16)
        found = lesion(encoded(instance))
        assert np.isnan(found.sections[0].pixels[-5:]).all()
        assert found.mean_intensity == pytest.approx(pixels[:-5].mean())


def test_a_palette_is_applied_before_grey():
    instance = image(
        np.array([[0, 1], [2, 3]], np.uint8), PhotometricInterpretation="PALETTE COLOR"
    )
    for colour in ("Red", "Green", "Blue"):
        instance.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [4, 0, 16])
        table = np.array([900, 0, 500, 100], np.uint16).tobytes()
        instance.add_new(f"{colour}PaletteColorLookupTableData", "OW", table)
    assert shown(encoded(instance)).tolist() == [[[900, 0], [500, 100]]]


def test_a_file_cut_short_is_refused():
    file = encoded(image(VOXELS))
    for length in (len(file) - 10, 600):
        with refused("corrupt_file"):
            shown(file[:length], slice=0)

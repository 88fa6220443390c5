import io
import logging
import warnings
from dataclasses import asdict, replace

import numpy as np
import pydicom
import pytest
from pydicom import uid

from casekin_indexing.imaging.dicom.strip import strip
from tests.support.files import lesion, refused, zipped
from tests.support.scans import (
    BIRTH_DATE,
    LESION,
    PATIENT_ID,
    VOXELS,
    ct_series,
    dataset,
    encoded,
    image,
    segmentation,
    structure_set,
)

SECRETS = (b"quibble", b"zenobia", PATIENT_ID.lower().encode(), BIRTH_DATE.encode())


def with_leaks(instance, syntax):
    instance.ImageComments = instance.StudyDescription = f"Zenobia, {PATIENT_ID}"
    instance.SeriesDescription = "T1_QUIBBLE_post"
    instance.private_block(0x0009, "Maker", create=True).add_new(1, "LO", "Quibble")
    instance.private_block(0x7FE1, "Maker", create=True).add_new(1, "LO", "Quibble")
    instance.add_new(0x60003000, "OW", b"Quibble!")
    instance.ReferencedSeriesSequence = [dataset(SeriesInstanceUID="2.25.7", PatientID=PATIENT_ID)]
    instance.preamble = b"Quibble".ljust(128)
    instance.file_meta.SourceApplicationEntityTitle = "QUIBBLE"
    if syntax.is_compressed and instance.Modality == "CT":
        instance.compress(syntax)
    elif not syntax.is_compressed:
        instance.file_meta.TransferSyntaxUID = syntax
    return encoded(instance)


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_stripped_files_name_nobody_and_read_the_same(syntax):
    slices = [with_leaks(each, syntax) for each in ct_series(BodyPartExamined="LIVER")]
    ring = [(2, [(1, 1), (9, 1), (5, 8)])]
    for outline in (
        segmentation({"Mass Quibble": LESION}),
        structure_set(ring, f"GTV {PATIENT_ID}"),
    ):
        mask = with_leaks(outline, syntax)
        stripped = [strip(file) for file in (mask, *slices)]
        assert not any(secret in file.lower() for file in stripped for secret in SECRETS)
        original = replace(lesion(zipped(slices), mask), patient=None)
        np.testing.assert_equal(asdict(lesion(zipped(stripped[1:]), stripped[0])), asdict(original))
        assert not any(secret in repr(original).lower().encode() for secret in SECRETS)
        assert (original.metadata["body_part"], original.metadata["age"]) == ("LIVER", 62)
    assert strip(stripped[1]) == stripped[1]
    np.testing.assert_array_equal(
        pydicom.dcmread(io.BytesIO(stripped[1])).pixel_array, VOXELS[0] + 1024
    )


@pytest.mark.parametrize(
    ("name", "description", "kept"),
    [
        ("Li^Wu", "Liver portal", True),
        ("Li^Wu", "portal_li", False),
        ("Smith^Jo^^Mr", "MR brain", True),
        ("Müller^Jörg", "T2 MULLER", False),
        ("山田^太郎", "山田さん", False),
        ("Smith^Jo", "born 14.03.1957", False),
        ("Smith^Jo", "T2_1957_03_14", False),
    ],
)
def test_free_text_is_dropped_only_if_it_gives_the_patient_away(name, description, kept):
    instance = image(
        VOXELS[0],
        SpecificCharacterSet="ISO_IR 192",
        PatientName=name,
        SeriesDescription=description,
    )
    for file in (encoded(instance), strip(encoded(instance))):
        assert lesion(file).metadata.get("sequence") == (description if kept else None)


def test_a_file_cut_short_is_not_stripped():
    with refused("corrupt_file"):
        strip(encoded(image(VOXELS))[:-10])


def test_a_malformed_value_is_neither_printed_nor_logged(capfd, caplog):
    file = encoded(image(VOXELS[0])).replace(b"2.25.101", b"Quibble!")
    with warnings.catch_warnings(record=True) as caught, caplog.at_level(logging.DEBUG):
        assert lesion(file).voxels == VOXELS[0].size
    assert (caught, caplog.text, capfd.readouterr()) == ([], "", ("", ""))

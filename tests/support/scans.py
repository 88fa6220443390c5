"""A made-up CT with one asymmetric lesion, and DICOM files that hold it."""

import io

import numpy as np
import pydicom
from pydicom import Dataset, FileMetaDataset, uid

NAME, PATIENT_ID, BIRTH_DATE = "Quibble^Zenobia", "MRN4471902", "19570314"
STUDY, SERIES, FRAME_OF_REFERENCE = "2.25.101", "2.25.102", "2.25.103"

AFFINE = np.array([[0.75, 0, 0, -20], [0, 0.75, 0, -35], [0, 0, 2.5, 110], [0, 0, 0, 1.0]])
"""From (column, row, slice) to LPS."""


def _phantom():
    mask = np.zeros((7, 40, 48), bool)
    mask[1, 12:18, 26:33] = mask[2, 10:22, 25:34] = mask[2, 18:22, 34:41] = True
    mask[3, 11:19, 26:35] = mask[4, 13:15, 28:31] = True
    slices, rows, columns = np.indices(mask.shape)
    noise = np.random.default_rng(0).integers(0, 20, mask.shape)
    voxels = 11 * slices + 3 * rows + columns + noise + 90 * mask
    voxels[:, :4] = -1000
    return voxels.astype(np.int16), mask


VOXELS, LESION = _phantom()
LARGEST_SLICE = 2


def dataset(**attributes):
    result = Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(result, keyword, value)
    return result


def encoded(instance, **options):
    out = io.BytesIO()
    pydicom.dcmwrite(out, instance, enforce_file_format=True, **options)
    return out.getvalue()


def instance(sop_class=uid.CTImageStorage, **attributes):
    defaults = {
        "SOPClassUID": sop_class,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": STUDY,
        "SeriesInstanceUID": SERIES,
        "FrameOfReferenceUID": FRAME_OF_REFERENCE,
        "PatientName": NAME,
        "PatientID": PATIENT_ID,
        "PatientBirthDate": BIRTH_DATE,
        "StudyDate": "20200313",
        "AccessionNumber": "A77",
    }
    result = dataset(**defaults | attributes)
    result.file_meta = FileMetaDataset()
    result.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return result


def image(pixels, sop_class=uid.CTImageStorage, **attributes):
    """`pixels` is (row, column) or (frame, row, column)."""
    defaults = {
        "Modality": "CT",
        "Rows": pixels.shape[-2],
        "Columns": pixels.shape[-1],
        "NumberOfFrames": len(pixels) if pixels.ndim == 3 else None,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": 8 * pixels.itemsize,
        "HighBit": 8 * pixels.itemsize - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": pixels.tobytes(),
    }
    return instance(sop_class, **defaults | attributes)


def position(number, affine=AFFINE):
    return (affine @ [0, 0, number, 1])[:3].round(6).tolist()


def orientation(affine=AFFINE):
    return (affine[:3, :2] / np.linalg.norm(affine[:3, :2], axis=0)).T.ravel().round(6).tolist()


def spacing(affine=AFFINE):
    return np.linalg.norm(affine[:3, 1::-1], axis=0).round(6).tolist()


def ct_series(voxels=VOXELS, affine=AFFINE, **attributes):
    """Numbered against the slice order, as many scanners do."""
    slices = []
    for number, plane in enumerate(voxels):
        defaults = {
            "InstanceNumber": len(voxels) - number,
            "ImagePositionPatient": position(number, affine),
            "ImageOrientationPatient": orientation(affine),
            "PixelSpacing": spacing(affine),
            "RescaleIntercept": -1024,
            "RescaleSlope": 1,
        }
        slices.append(image((plane + 1024).astype(np.uint16), **defaults | attributes))
    return slices


def functional_groups(numbers, affine=AFFINE):
    shared = dataset(
        PixelMeasuresSequence=[dataset(PixelSpacing=spacing(affine), SliceThickness=6)],
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=orientation(affine))],
    )
    own = [
        dataset(PlanePositionSequence=[dataset(ImagePositionPatient=position(number, affine))])
        for number in numbers
    ]
    return {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}


def segmentation(masks, series=(), affine=AFFINE, **attributes):
    """A binary SEG of named masks, with its frames backwards and its empty ones left out."""
    frames = [
        (segment, number, plane)
        for segment, mask in enumerate(masks.values(), 1)
        for number, plane in enumerate(mask)
        if plane.any()
    ][::-1]
    groups = functional_groups([number for _, number, _ in frames], affine)
    for own, (segment, number, _) in zip(
        groups["PerFrameFunctionalGroupsSequence"], frames, strict=True
    ):
        own.SegmentIdentificationSequence = [dataset(ReferencedSegmentNumber=segment)]
        if series:
            source = dataset(ReferencedSOPInstanceUID=series[number].SOPInstanceUID)
            own.DerivationImageSequence = [dataset(SourceImageSequence=[source])]
    planes = np.array([plane for *_, plane in frames], np.uint8)
    defaults = {
        "Modality": "SEG",
        "SeriesInstanceUID": "2.25.104",
        "SegmentationType": "BINARY",
        "SegmentSequence": [
            dataset(SegmentNumber=number, SegmentLabel=name) for number, name in enumerate(masks, 1)
        ],
        "ReferencedSeriesSequence": [dataset(SeriesInstanceUID=SERIES)] if series else None,
        "BitsAllocated": 1,
        "BitsStored": 1,
        "HighBit": 0,
        "PixelData": np.packbits(planes, bitorder="little").tobytes(),
    }
    return image(planes, uid.SegmentationStorage, **groups | defaults | attributes)


def structure_set(rings, name="GTV", affine=AFFINE):
    """One structure, from (slice, [(column, row), ...]) pairs."""
    contours = [
        dataset(
            ContourGeometricType="POINT" if len(ring) == 1 else "CLOSED_PLANAR",
            ContourData=[v for x, y in ring for v in (affine @ [x, y, number, 1])[:3].round(4)],
        )
        for number, ring in rings
    ]
    return instance(
        uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        SeriesInstanceUID="2.25.105",
        StructureSetROISequence=[dataset(ROINumber=1, ROIName=name)],
        ROIContourSequence=[dataset(ReferencedROINumber=1, ContourSequence=contours)],
    )

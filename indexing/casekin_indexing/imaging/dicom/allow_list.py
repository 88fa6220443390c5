"""The only tags that Casekin reads or keeps, at any depth."""

from pydicom.tag import Tag

_KEPT = """
    SpecificCharacterSet SOPClassUID SOPInstanceUID StudyInstanceUID SeriesInstanceUID
    FrameOfReferenceUID AccessionNumber

    Modality BodyPartExamined SeriesDescription PatientAge PatientSex ImageType
    InstanceNumber AcquisitionNumber TemporalPositionIdentifier EchoNumbers DiffusionBValue

    Rows Columns NumberOfFrames SamplesPerPixel PhotometricInterpretation PlanarConfiguration
    BitsAllocated BitsStored HighBit PixelRepresentation PresentationLUTShape
    PixelPaddingValue PixelPaddingRangeLimit RescaleSlope RescaleIntercept RescaleType
    ModalityLUTSequence LUTDescriptor LUTData
    RedPaletteColorLookupTableDescriptor RedPaletteColorLookupTableData
    GreenPaletteColorLookupTableDescriptor GreenPaletteColorLookupTableData
    BluePaletteColorLookupTableDescriptor BluePaletteColorLookupTableData
    SegmentedRedPaletteColorLookupTableData SegmentedGreenPaletteColorLookupTableData
    SegmentedBluePaletteColorLookupTableData

    ImagePositionPatient ImageOrientationPatient PixelSpacing ImagerPixelSpacing PixelAspectRatio
    SliceThickness SpacingBetweenSlices SequenceOfUltrasoundRegions RegionSpatialFormat
    PhysicalUnitsXDirection PhysicalUnitsYDirection PhysicalDeltaX PhysicalDeltaY

    SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence PixelMeasuresSequence
    PlanePositionSequence PlaneOrientationSequence PixelValueTransformationSequence
    FrameContentSequence TemporalPositionIndex MRDiffusionSequence MREchoSequence EffectiveEchoTime

    SegmentationType MaximumFractionalValue SegmentSequence SegmentNumber SegmentLabel
    SegmentIdentificationSequence ReferencedSegmentNumber DerivationImageSequence
    SourceImageSequence ReferencedSeriesSequence ReferencedInstanceSequence
    ReferencedSOPInstanceUID ReferencedFrameNumber

    StructureSetROISequence ROINumber ROIName ROIContourSequence ReferencedROINumber
    ContourSequence ContourGeometricType ContourData ContourImageSequence
    ReferencedFrameOfReferenceSequence RTReferencedStudySequence RTReferencedSeriesSequence
"""
_CONSULTED = "PatientName PatientID OtherPatientIDs PatientBirthDate StudyDate Manufacturer"

KEPT = frozenset(map(Tag, _KEPT.split()))
READ = KEPT | frozenset(map(Tag, _CONSULTED.split()))
"""With those that are needed to find the patient and to remove them from free text."""

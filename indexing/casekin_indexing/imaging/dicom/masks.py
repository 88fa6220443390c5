"""A DICOM mask of any kind: a segmentation, a structure set, or an image series of labels."""

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.instance import Instance, Kind
from casekin_indexing.imaging.dicom.references import References
from casekin_indexing.imaging.dicom.segmentation import read_segmentation
from casekin_indexing.imaging.dicom.series import not_an_image, open_series
from casekin_indexing.imaging.dicom.structure_set import read_structure_set
from casekin_indexing.imaging.drawing import Drawing
from casekin_indexing.imaging.mask_values import layer_of, patches_of
from casekin_indexing.imaging.source import Format, decoding
from casekin_indexing.imaging.volume import Scan


def read_dicom_mask(instances: list[Instance], scan: Scan) -> Drawing:
    outlines = [instance for instance in instances if instance.kind is Kind.OUTLINE]
    if len(outlines) > 1:
        message = f"The mask holds {len(outlines)} segmentations or structure sets. Send one."
        raise CasekinError("ambiguous_region", message)
    if outlines:
        [outline] = outlines
        with decoding(Format.DICOM):
            References.of(outline.header).require_match(scan)
            read = read_segmentation if outline.is_segmentation else read_structure_set
            return read(outline, scan)
    if all(instance.kind is Kind.OTHER for instance in instances):
        raise CasekinError("not_a_mask", not_an_image(instances[0]))
    labels = open_series(instances, None)
    planes = labels.read(range(labels.grid.shape[0]))
    return Drawing(grid=labels.grid, layers=[layer_of(patches_of(planes))])

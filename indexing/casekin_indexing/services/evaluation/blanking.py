"""Cases with their lesions hidden, which show how much of a score comes from elsewhere."""

from dataclasses import replace

import numpy as np

from casekin_indexing.arrays import Floats
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.imaging.region import bounding_box, centred, without_padding
from casekin_indexing.services.describing import Subject, working_grid
from casekin_indexing.services.evaluation.cohort import Cohort

_COVERED = 0.95
_MARGIN = 1.1


def cover_sides(cohort: Cohort) -> Floats:
    """In each case's own pixels, the side of one square that hides nearly any of the lesions.

    A cover cut to each lesion would give away its size and its shape.
    """
    zooms = cohort.zooms(working_grid([case.spacing_mm for case in cohort.cases]))
    boxes = np.array([case.region["box"] for case in cohort.cases])
    extents = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) * zooms
    sides: Floats = _MARGIN * np.quantile(extents, _COVERED) / zooms
    return sides


def blanked(subject: Subject, side: float) -> Subject:
    """Its region is the cover, in one flat grey."""
    return replace(subject, sections=[_cover(s, side) for s in subject.sections])


def _cover(section: Section, side: float) -> Section:
    bounds = bounding_box(section.mask)
    side = max(side, *(_MARGIN * (span.stop - span.start) for span in bounds))
    cover = np.zeros_like(section.mask)
    rows, columns = (
        centred(span, size, side) for span, size in zip(bounds, cover.shape, strict=True)
    )
    cover[rows, columns] = True
    rest = section.pixels[::4, ::4][~cover[::4, ::4]]
    pixels = section.pixels.copy()
    pixels[cover] = np.median(without_padding(rest)) if rest.size else 0
    return Section(section.number, pixels, cover)

"""Set a query's outline against a stored case's."""

from casekin_indexing.imaging.lesion import Section
from casekin_indexing.imaging.region import on_grid
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.catalogue import read_section
from casekin_indexing.services.outline_difference import outline_difference
from casekin_indexing.services.queries import Query


def compare_outlines(
    backend: Backend, collection: str, query: Query, other: str
) -> tuple[bytes, list[int]]:
    """A PNG of both at one scale, and the row ids of the stored cases in it."""
    shown: list[tuple[Section, float | None]] = [
        (lesion.described_sections[0], lesion.spacing_mm) for lesion in query.lesions[:1]
    ]
    case_ids = []
    for name in (query.case, other):
        if name is not None:
            case, section = read_section(backend, collection, name, None)
            shown.append((section, case.spacing_mm))
            case_ids.append(case.id)
    (first, first_mm), (second, second_mm) = shown
    zooms = (1.0, second_mm / first_mm if first_mm and second_mm else 1.0)
    pairs = list(zip((first, second), zooms, strict=True))
    shrink = max(on_grid(section, zoom=zoom).shrink for section, zoom in pairs)
    left, right = (on_grid(section, zoom=zoom / shrink).mask for section, zoom in pairs)
    return outline_difference(left, right), case_ids

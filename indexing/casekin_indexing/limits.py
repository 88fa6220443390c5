"""The most that Casekin reads. Each is checked from headers, before the data behind them."""

from casekin_indexing.errors import CasekinError, Fault

MIB = 2**20
GIB = 2**30

MAX_FILE_BYTES = 4 * GIB
MAX_SLICE_PIXELS = 64_000_000
MAX_SLICES = 10_000
MAX_VOXELS = 1_100_000_000
MAX_DEFLATED_BYTES = 512 * MIB
"""Of a deflated DICOM file, which can only be unpacked whole."""
MAX_REGIONS = 256
MAX_SEGMENTATION_FRAMES = 50_000
MAX_CONTOUR_POINTS = 5_000_000
MAX_DESCRIBED_PIXELS = 500_000_000
"""Over the described slices of all the regions in one mask."""
KEPT_PIXELS = 32_000_000
"""Past this, the slices that are kept only for viewing are thinned out evenly."""

MAX_ARCHIVE_ENTRIES = 500_000
MAX_DIRECTORY_BYTES = 128 * MIB
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 2 * GIB
"""Masks shrink a thousandfold, so a ZIP may expand this far whatever its own size."""

MAX_MANIFEST_BYTES = 64 * MIB
MAX_WORKBOOK_BYTES = 128 * MIB
"""Of the XML inside an XLSX file."""
MAX_MANIFEST_ROWS = 250_000
MAX_MANIFEST_COLUMNS = 256
MAX_MANIFEST_CELLS = 5_000_000
MAX_NAMED_FILES = 2_000_000
"""Over all rows of a manifest, where a folder counts as the files in it."""


def require_within(amount: int, limit: int, what: str, advice: str) -> None:
    """Refuse an `amount` of `what`, such as "pixels in a slice", that is over its limit."""
    if amount > limit:
        message = f"The limit is {limit:,} {what}, and this has {amount:,}. {advice}"
        raise CasekinError("too_large", message, Fault.TOO_LARGE)


def require_readable_shape(slices: int, rows: int, columns: int) -> None:
    if min(slices, rows, columns) < 1:
        message = f"The header gives a size of {columns} x {rows} x {slices}. Export it again."
        raise CasekinError("corrupt_file", message)
    advice = "Crop or shrink the image."
    require_within(rows * columns, MAX_SLICE_PIXELS, "pixels in a slice", advice)
    require_within(slices, MAX_SLICES, "slices", advice)
    require_within(slices * rows * columns, MAX_VOXELS, "voxels", advice)


def require_file_size(size: int) -> None:
    require_within(size, MAX_FILE_BYTES, "bytes in a file", "Crop or compress the image.")

"""What planning needs of a batch's files, whether they are in a ZIP or on this computer."""

import re
from contextlib import AbstractContextManager
from typing import IO, Protocol

from casekin_indexing.batches.items import Omission
from casekin_indexing.imaging.zipped import Listing, Member

IMAGE_EXTENSION = re.compile(r"\.(png|jpe?g|tiff?|bmp|nii|nii\.gz|nrrd|nhdr)$", re.IGNORECASE)
DICOM_EXTENSION = re.compile(r"\.(dcm|dicom|ima)$", re.IGNORECASE)


class Files(Protocol):
    @property
    def listing(self) -> Listing: ...

    @property
    def manifest(self) -> str | None:
        """The manifest's path, where that is settled before planning."""

    @property
    def strays(self) -> list[Omission]:
        """The files that were skipped before these were sent."""

    def open(self, member: Member) -> AbstractContextManager[IO[bytes]]: ...

    def find(self, path: str) -> tuple[Member, ...]:
        """The file at a path, or the files under it; none if it is missing."""


def is_image_name(name: str) -> bool:
    return bool(IMAGE_EXTENSION.search(name) or DICOM_EXTENSION.search(name))

"""Fisher vectors that are the same for an outline and for a box drawn around it."""

from dataclasses import dataclass

from casekin_indexing.arrays import Floats, Mask
from casekin_indexing.descriptors.fisher import FisherVector
from casekin_indexing.descriptors.oval import as_oval
from casekin_indexing.imaging.region import Region


@dataclass(frozen=True, kw_only=True)
class OvalFisher(FisherVector):
    """Patches come from the ellipse that fills the region's box, not from its outline."""

    def augmented(self, region: Region) -> tuple[Floats, Mask]:
        return super().augmented(as_oval(region))

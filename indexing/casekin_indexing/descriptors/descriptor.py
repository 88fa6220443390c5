"""What every descriptor is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from casekin_indexing.arrays import Array, Floats
from casekin_indexing.imaging.region import Region

Vocabulary: TypeAlias = Mapping[str, Array]
Aspect: TypeAlias = Literal["shape", "texture", "encoder"]


@dataclass(frozen=True, kw_only=True)
class Descriptor(ABC):
    """A function from a region to a vector or a series.

    A subclass's fields are the parameters that a recipe may set, with their bounds as `Annotated`
    metadata. `describe` is called from several threads at once, and gives the same finite values
    for the same region every time.
    """

    version: ClassVar[int] = 1
    """Raise it when the values change: stored cases are then described again."""
    aspect: ClassVar[Aspect]
    sample_size: ClassVar[int] = 0
    """The most regions that `fit` wants; 0 where there is nothing to fit."""
    precision: ClassVar[Literal["float16", "float32"]] = "float32"
    """How the values are stored. Queries are rounded alike."""

    @property
    def is_series(self) -> bool:
        """Whether the length differs from region to region."""
        return False

    @property
    def reads_values(self) -> bool:
        """Whether it uses `Region.values`, so that editing a case's metadata outdates it."""
        return False

    def prepare(self) -> None:  # noqa: B027
        """Fetch and load whatever `describe` needs, or raise an error that says how to."""

    def fit(self, sample: Sequence[Region]) -> Vocabulary:
        """Learn from one region or more, without labels. Each is loaded when it is indexed."""
        return {}

    @abstractmethod
    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats: ...

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str] | None:
        """Words for each value, where a classifier's reason is the better for them."""
        return None

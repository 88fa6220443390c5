"""What an evaluation is asked to do, as its job stores it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Filter: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Design:
    fold_field: str | None
    group_by: str
    """`patient`, `case` or a metadata field."""
    label_field: str | None
    label_rules: Mapping[str, Filter] | None
    """Labels by name, each for the cases that pass its filter."""
    filter: Filter | None
    checks: bool

    @property
    def label_sources(self) -> set[str]:
        """The fields that the labels come from, which no descriptor may see."""
        fields = {field for rule in (self.label_rules or {}).values() for field in rule}
        return fields if self.label_field is None else fields | {self.label_field}

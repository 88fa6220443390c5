"""Documents that several calls use."""

from typing import Any, Generic, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field

T = TypeVar("T")

COLLECTION_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

Metadata: TypeAlias = dict[str, str | bool | int | float]
RecipeChoice: TypeAlias = str | dict[str, Any]


class Reply(BaseModel):
    """A client ignores the fields that a later server adds."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Request(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Problem(Reply):
    """An error, as RFC 9457 lays it out."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable, for programs to act on."""
    detail: str
    """What was wrong and what to do."""
    choices: list[str] = Field(default_factory=list)
    """The possible answers, where the request was ambiguous."""


class Notice(Reply):
    code: str
    message: str


class Page(Reply, Generic[T]):
    items: list[T]
    next: str | None = None
    """Send it as `cursor` for the following page. Null on the last."""

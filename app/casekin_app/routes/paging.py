"""The query parameters of every listing."""

from typing import Annotated

from fastapi import Query

Limit = Annotated[int, Query(ge=1, le=1000, description="The most items on the page.")]
Cursor = Annotated[int, Query(ge=0, lt=2**63, description="The previous page's `next`.")]

"""What the routes of one API process share. The application's lifespan owns it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from casekin_indexing.services.audit import AuditLog
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.keys import Keys
from casekin_indexing.services.search import Searcher


@dataclass(frozen=True)
class Resources:
    backend: Backend
    searcher: Searcher
    keys: Keys
    audit: AuditLog
    turns: asyncio.Semaphore
    upload_turns: asyncio.Semaphore


async def _resources(request: Request) -> Resources:
    resources: Resources = request.state.resources
    return resources


async def _take_turn(request: Request) -> AsyncIterator[None]:
    async with request.state.resources.turns:
        yield


async def _take_upload_turn(request: Request) -> AsyncIterator[None]:
    async with request.state.resources.upload_turns:
        yield


Services = Annotated[Resources, Depends(_resources)]

IN_TURN = Depends(_take_turn, scope="function")
"""For routes that compute. More at once than there are cores would only make each one slower."""
UPLOAD_IN_TURN = Depends(_take_upload_turn, scope="function")
"""Uploads queue among themselves, so that no search waits behind them."""

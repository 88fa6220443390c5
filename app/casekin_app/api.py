"""The HTTP application: its resources, middleware and routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import Depends, FastAPI
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector
from starlette.middleware.cors import CORSMiddleware

from casekin_app import problems
from casekin_app.access import BEARER
from casekin_app.middleware.admission import Admission
from casekin_app.middleware.authentication import authenticating
from casekin_app.middleware.limits import limiting
from casekin_app.middleware.recording import Recording
from casekin_app.pacs import stow
from casekin_app.resources import Resources
from casekin_app.routes import (
    batches,
    cases,
    collections,
    evaluations,
    exports,
    health,
    inbox,
    inspecting,
    jobs,
    keys,
    pages,
    pictures,
    search,
    sources,
    viewing,
)
from casekin_app.schemas.common import Problem
from casekin_indexing.chores import repeating
from casekin_indexing.imaging.warming import warm_up
from casekin_indexing.services.audit import AuditLog
from casekin_indexing.services.backend import open_backend
from casekin_indexing.services.health import GAUGES, read_gauge
from casekin_indexing.services.keys import Keys, admin_key
from casekin_indexing.services.search import Searcher
from casekin_indexing.settings import Settings
from casekin_indexing.storage.outage import Outage

_ROUTES = (
    collections,
    cases,
    batches,
    search,
    pictures,
    viewing,
    inspecting,
    evaluations,
    exports,
    inbox,
    stow,
    sources,
    jobs,
    keys,
)
_DESCRIPTION = """Outline a lesion, and get the most similar past cases and their diagnoses.

Casekin is research software, not a medical device."""


def create_app(settings: Settings) -> FastAPI:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        # A thread for every request that is let in, and some for /health and /metrics.
        current_default_thread_limiter().total_tokens = settings.max_requests + 8
        with ExitStack() as stack:
            app.state.resources = _open_resources(settings, registry, stack)
            yield {"resources": app.state.resources}

    app = FastAPI(
        title="Casekin",
        version=version("casekin"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses=problems.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.registry = registry
    problems.handle_problems(app)
    for module in _ROUTES:
        app.include_router(module.router, prefix="/v1", dependencies=[Depends(BEARER)])
    app.include_router(health.router)
    pages.serve_pages(app)
    _describe_problems(app)

    # The last to be added is the first that a request meets.
    app.add_middleware(limiting)
    app.add_middleware(authenticating)
    app.add_middleware(Admission, max_requests=settings.max_requests)
    app.add_middleware(Recording, registry=registry)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["Authorization"],
            expose_headers=["Location", "Retry-After"],
        )
    return app


def _open_resources(settings: Settings, registry: CollectorRegistry, stack: ExitStack) -> Resources:
    backend = stack.enter_context(open_backend(settings, "api"))
    searcher, audit = Searcher(backend), AuditLog(backend.database)
    stack.callback(searcher.close)
    stack.push(suppress(Outage))
    stack.callback(audit.flush)
    stack.enter_context(repeating(audit.flush, 0.25))
    stack.enter_context(repeating(searcher.models.refresh, 1))
    backend.sandbox.run(warm_up)
    searcher.models.refresh()
    for name, (meaning, _) in GAUGES.items():
        Gauge(f"casekin_{name}", meaning, registry=registry).set_function(
            partial(read_gauge, backend, name)
        )
    keys = Keys(backend.database, admin_key(settings))
    return Resources(
        backend,
        searcher,
        keys,
        audit,
        turns=asyncio.Semaphore(settings.threads + 1),
        upload_turns=asyncio.Semaphore(settings.threads),
    )


def _describe_problems(app: FastAPI) -> None:
    """FastAPI would list the problem's schema under application/json, so it is added by hand."""
    describe = app.openapi

    def with_problem() -> dict[str, Any]:
        description = describe()
        description["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return description

    app.openapi = with_problem  # type: ignore[method-assign]

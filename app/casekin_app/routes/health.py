"""For load balancers and monitoring. These calls need no key, and tell nothing of any case."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from casekin_app.resources import Services
from casekin_indexing.services.health import check_storage

router = APIRouter(tags=["health"])


@router.get("/health")
def check_readiness(services: Services) -> dict[str, str]:
    """200 when the database and the store answer, and 503 when not."""
    check_storage(services.backend)
    return {"status": "ready"}


@router.get("/health/live")
async def check_liveness() -> dict[str, str]:
    """200 while the process runs."""
    return {"status": "alive"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(request: Request) -> Response:
    """This process's requests and memory, and the shared queue, for Prometheus."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)

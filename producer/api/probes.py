"""The routes that need no token."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from postroom.core.journal.scripts import check_journal
from producer import metrics
from producer.api.route import answer

router = APIRouter(tags=["operations"], generate_unique_id_function=lambda route: route.name)


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra={"security": []})
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics."""
    services = request.app.state.services
    exposition = await metrics.exposition(services.journal, services.database)
    return Response(exposition, media_type=CONTENT_TYPE_LATEST)


@router.get("/healthz", openapi_extra={"security": []})
async def healthz() -> Response:
    """200 while the process runs."""
    return answer({"ok": True})


@router.get("/readyz", openapi_extra={"security": []})
async def readyz(request: Request) -> Response:
    """200 once mail can be accepted."""
    await request.app.state.services.journal.change(check_journal())
    return answer({"ok": True})

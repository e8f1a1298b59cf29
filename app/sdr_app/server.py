"""The ASGI application: the plain HTTP routes and the Gradio app, behind the guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp

from sdr_app.services.context import AppContext
from sdr_app.services.triage import TriageService
from sdr_app.ui.blocks import mount_blocks
from sdr_app.web import downloads, films
from sdr_app.web.access import get_status_code
from sdr_app.web.guard import Guard
from sdr_core import limits
from sdr_core.errors import SdrError


def create_app(context: AppContext) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        context.models.load()
        triage = TriageService(context.store, context.models.get_screener, context.jobs.has_interactive_job)
        triage.start()
        yield {"context": context}
        triage.close()
        context.experiment_runner.close()
        context.jobs.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None, max_body_size=limits.REQUEST_BYTES)
    app.exception_handler(SdrError)(_build_error_response)
    # /api/ping needs a session, unlike /health, so the page can tell an expired session from an outage.
    for path in ("/health", "/api/ping"):
        app.get(path)(lambda: {"status": "ok"})
    app.include_router(films.router)
    app.include_router(downloads.router)
    mount_blocks(app, context)
    return Guard(app, context.store)


def _build_error_response(_: Request, error: SdrError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, get_status_code(error))

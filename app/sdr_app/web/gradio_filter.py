"""Middleware that turns off the parts of Gradio which do not check the reader or blinding."""

import json
import re
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Not among them: files, the proxy, deep links and monitoring.
_ENABLED_PATHS = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|(assets|static)/.+"
    r"|gradio_api/(info|cancel|component_server/?|queue/(join|data)|heartbeat/[^/]+|call/(v2/)?draft(/\w+)?))"
)
_EVENT_PATHS = ("/gradio_api/queue/join", "/gradio_api/call/")


class GradioFilter:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        if not _ENABLED_PATHS.fullmatch(scope["path"]) or "deep_link" in request.query_params:
            return await JSONResponse({"detail": "Not Found"}, 404)(scope, receive, send)
        if request.method != "POST" or not scope["path"].startswith(_EVENT_PATHS):
            return await self.app(scope, receive, send)
        try:
            body = json.dumps(json.loads(await request.body(), object_hook=_remove_file_marker)).encode()
        except ValueError, RecursionError:
            return await JSONResponse({"detail": "The body must be JSON."}, 400)(scope, receive, send)
        messages: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_filtered() -> Message:
            return messages.pop() if messages else await receive()

        return await self.app(scope, receive_filtered, send)


def _remove_file_marker(value: dict[str, Any]) -> dict[str, Any]:
    """Gradio copies or downloads the `path` of any input that has `meta` into its cache."""
    return {key: item for key, item in value.items() if key != "meta"}

"""Middleware that authenticates every request, so that no route can omit the check."""

from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from sdr_app.store.store import Store
from sdr_app.store.users import User
from sdr_app.web.login import COOKIE, Login
from sdr_app.web.origins import is_cross_site_request, is_local_request, is_loopback
from sdr_core.errors import InputError, SdrError

_HEADERS = {
    # Gradio needs inline scripts and eval. The policy still blocks requests to other hosts.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_GRADIO_ASSETS = ("/assets/", "/static/")


def check_host(host: str, store: Store) -> None:
    """Refuse to listen beyond loopback until there is an account."""
    if not is_loopback(host) and not store.users.list_all():
        raise InputError(f"Listening on {host} needs an account; make one with `sdr user add NAME --admin`.")


class Guard:
    """Sets `request.state.user` and `request.state.has_accounts` for the routes of `app`."""

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app = app
        self._users = store.users
        self._login = Login(store.users)
        self._has_accounts = bool(store.users.list_all())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if not scope["path"].startswith(_GRADIO_ASSETS):
                    headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            response = await self._intercept(
                Request(scope, receive) if scope["type"] == "http" else HTTPConnection(scope)
            )
        except SdrError as error:
            response = _build_error(503, str(error))
        responder = self.app if response is None else response if scope["type"] == "http" else WebSocketClose(1008)
        return await responder(scope, receive, send_with_headers)

    async def _intercept(self, connection: HTTPConnection) -> Response | None:
        """The guard's own response, or `None` to pass the request to the app."""
        method, path = connection.scope.get("method"), connection.scope["path"]
        if is_cross_site_request(connection):
            return _build_error(403, "Another web site may not use SDR.")
        if (method, path) == ("GET", "/health") and (self._has_accounts or is_local_request(connection)):
            return None
        # Never reset: removing the last account must not disable authentication on a running server.
        self._has_accounts = self._has_accounts or bool(await run_in_threadpool(self._users.list_all))
        connection.state.has_accounts = self._has_accounts
        return await self._authenticate(connection) if self._has_accounts else _identify_local_user(connection)

    async def _authenticate(self, connection: HTTPConnection) -> Response | None:
        method, path = connection.scope.get("method"), connection.scope["path"]
        if isinstance(connection, Request):
            if path == "/login":
                return await self._login.sign_in(connection)
            if (method, path) == ("POST", "/logout"):
                return await self._login.sign_out(connection)
        token = connection.cookies.get(COOKIE)
        if token and (user := await run_in_threadpool(self._users.get_session_user, token)):
            connection.state.user = user
            return None
        is_front_page = (method, path) == ("GET", "/")
        return RedirectResponse("/login", 303) if is_front_page else _build_error(401, "Sign in first.")


def _identify_local_user(connection: HTTPConnection) -> Response | None:
    if not is_local_request(connection):
        return _build_error(403, "Without accounts, SDR serves only localhost; make one with `sdr user add`.")
    if connection.scope["path"] in ("/login", "/logout"):
        return RedirectResponse("/", 303)
    name = " ".join(unquote(connection.cookies.get("sdr_reader", "")).split())[:64]
    connection.state.user = User(name or "reader", admin=True)
    return None


def _build_error(status: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status)

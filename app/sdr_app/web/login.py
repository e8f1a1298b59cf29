"""Signing in and out."""

import asyncio
import html
from importlib.resources import files
from string import Template
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from sdr_app.store.users import Users
from sdr_app.web.throttle import WINDOW_SECONDS, Throttle
from sdr_core.errors import SdrError

COOKIE = "sdr_session"
_MAX_FORM_BYTES = 4096
_PAGE = Template(files(__package__).joinpath("login.html").read_text("utf-8"))


class Login:
    def __init__(self, users: Users) -> None:
        self._users = users
        self._throttle = Throttle()
        # Serializes attempts, so that concurrent failures are all counted and hashing uses bounded memory.
        self._lock = asyncio.Lock()

    async def sign_in(self, request: Request) -> Response:
        if request.method != "POST":
            return _render_page("", 200)
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_FORM_BYTES:
                return _render_page("The user name or password is too long.", 413)
        form = dict(parse_qsl(body.decode(errors="replace")))
        name, address = form.get("username", "").strip(), request.client.host if request.client else ""
        async with self._lock:
            if not self._throttle.is_allowed(name, address):
                return _render_page(f"Too many failed sign-ins; try again in {WINDOW_SECONDS // 60} minutes.", 429)
            try:
                token = await run_in_threadpool(self._users.sign_in, name, form.get("password", ""))
            except SdrError as error:
                return _render_page(str(error), 503)
            if token is None:
                self._throttle.record_failure(name, address)
                return _render_page("The user name or password is wrong.", 401)
        # gradio_client treats a redirect as a failure.
        response = RedirectResponse("/", 303) if "text/html" in request.headers.get("accept", "") else Response()
        # Origin has the scheme that the browser used, even behind a proxy that terminates TLS.
        secure = request.headers.get("origin", request.url.scheme).startswith("https")
        response.set_cookie(COOKIE, token, httponly=True, samesite="lax", secure=secure)
        return response

    async def sign_out(self, request: Request) -> Response:
        await run_in_threadpool(self._users.sign_out, request.cookies.get(COOKIE, ""))
        response = RedirectResponse("/login", 303, {"Clear-Site-Data": '"cache", "storage"'})
        response.delete_cookie(COOKIE)
        return response


def _render_page(message: str, status: int) -> Response:
    return HTMLResponse(_PAGE.substitute(message=html.escape(message)), status)

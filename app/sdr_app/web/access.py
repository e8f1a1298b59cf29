"""Who is calling, and what they may do. HTTP routes, server functions and Gradio events all check here."""

from collections.abc import Callable
from enum import Enum, auto
from urllib.parse import unquote

from fastapi import Request

from sdr_app.services.context import AppContext, Reader
from sdr_app.store.errors import NotFoundError, StaleEditError
from sdr_core.errors import InputError, SdrError

BLINDED_TAB = "annotate"


class ForbiddenError(InputError):
    """The reader's role or mode does not permit the request."""


class Access(Enum):
    ANY = auto()
    """The response holds no identifier, score, winner or draft order if `Reader.is_blinded`."""
    UNLOCKED = auto()
    """Any reader except one whom `--blinded` restricts."""
    UNBLINDED = auto()
    ADMIN = auto()
    """An admin who is not blinded."""


class Caller:
    """The reader of one request, with the state of the browser tab that sent it."""

    def __init__(
        self,
        request: Request,
        access: Access,
        reader: str | None = None,
        tab: str | None = None,
        study_id: str | None = None,
        run_id: str | None = None,
        is_concealed: bool = False,
    ) -> None:
        """`reader` and `tab` are the browser tab's own, since another tab may have changed the cookies."""
        self.context: AppContext = request.state.context
        self.store = self.context.store
        self.study_id, self.run_id, self.is_concealed = study_id, run_id, is_concealed
        self.has_accounts: bool = request.state.has_accounts
        user = request.state.user
        is_locked = self.context.blinds_readers and not user.admin
        is_blinded = is_locked or BLINDED_TAB in (request.cookies.get("sdr_mode"), tab)
        self.reader = Reader(user.name, user.admin, is_blinded, is_locked)
        if reader not in (None, user.name):
            raise StaleEditError(
                f"This tab was opened for another reader, and the browser now reads as {user.name}. "
                "Nothing was stored; change back, or reload."
            )
        if access is Access.UNLOCKED and is_locked:
            raise ForbiddenError("On this server, only an admin may add studies or override the image check.")
        if access in (Access.UNBLINDED, Access.ADMIN) and is_blinded:
            raise ForbiddenError("This is not available while this browser is in blinded mode.")
        if access is Access.ADMIN and not user.admin:
            raise ForbiddenError("Only an admin may do this.")


def require_access(access: Access) -> Callable[[Request], Caller]:
    """A FastAPI dependency. The page sends its reader and tab in the `X-Reader` and `X-Mode` headers."""

    def get_caller(request: Request) -> Caller:
        reader = request.headers.get("x-reader")
        return Caller(request, access, reader and unquote(reader), request.headers.get("x-mode"))

    return get_caller


def get_status_code(error: SdrError) -> int:
    codes = {ForbiddenError: 403, NotFoundError: 404, StaleEditError: 409, InputError: 400}
    return next((code for kind, code in codes.items() if isinstance(error, kind)), 503)

"""`sdr serve`: the page and the API."""

import ctypes
import errno
import logging
import socket
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sdr_app.cli import options
from sdr_app.cli.store_options import with_store
from sdr_core.errors import InputError
from sdr_core.startup import accelerate_startup

if TYPE_CHECKING:
    from sdr_app.store.store import Store
    from sdr_core.drafting.drafter import Drafter

_M_ARENA_MAX = -8


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=7860, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", help="An address beyond loopback needs accounts: see `sdr user add`.")
@options.models
@options.endpoint
@options.prompt
@options.corpus
@click.option("--pacs-url", metavar="URL", envvar="SDR_PACS_URL", show_envvar=True, help="The PACS's DICOMweb root.")
@click.option("--blinded", is_flag=True, help="Accounts without the admin role can only annotate, blinded.")
@with_store
def serve(
    store: Store,
    port: int,
    host: str,
    models: tuple[str, ...],
    endpoint: str | None,
    prompt: str | None,
    corpus: Path | None,
    pacs_url: str | None,
    blinded: bool,
) -> None:
    """Serve the page. Readers pick among the models; --endpoint serves the last one named."""
    from sdr_app.web.guard import check_host

    check_host(host, store)
    if blinded and not store.users.list_all():
        raise InputError("--blinded needs accounts; make them with `sdr user add NAME`.")
    listener = _open_listener(host, port)
    _limit_malloc_arenas()

    import uvicorn

    from sdr_app.server import create_app
    from sdr_app.services.context import AppContext
    from sdr_app.services.model_registry import ModelRegistry
    from sdr_app.services.pacs import PacsClient

    log = logging.getLogger("sdr_app")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    pacs = PacsClient(pacs_url) if pacs_url else None
    context = AppContext(store, ModelRegistry(partial(_load_drafters, models, endpoint, prompt, corpus)), pacs, blinded)
    config = uvicorn.Config(create_app(context), log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    address = f"[{host}]" if ":" in host else host
    click.echo(f"SDR is at http://{address}:{listener.getsockname()[1]} (Ctrl+C stops it)")
    # Uvicorn re-raises the interrupt after a graceful shutdown.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _open_listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use, perhaps by another SDR; choose one with --port.") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def _limit_malloc_arenas() -> None:
    """Use one glibc arena: per-thread arenas retain freed memory that other threads cannot reuse."""
    if mallopt := sys.platform == "linux" and getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def _load_drafters(
    models: tuple[str, ...], endpoint: str | None, prompt: str | None, corpus: Path | None
) -> list[Drafter]:
    with accelerate_startup():
        from sdr_core.drafting.drafter import Drafter

        *others, last = models or (None,)
        drafter = Drafter.load(last, corpus=corpus, endpoint=endpoint, prompt=prompt)
        return [*(Drafter.load(model, corpus=drafter.corpus, prompt=prompt) for model in others), drafter]

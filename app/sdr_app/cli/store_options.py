"""The options of every command that opens the store."""

import functools
import getpass
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import platformdirs

lazy from sdr_app.store.store import Store


def get_operator_name() -> str:
    """The actor in audit entries of command-line actions."""
    return f"{getpass.getuser()} (command line)"


def with_store(command: Callable[..., None], *, create: bool = True) -> Callable[..., None]:
    """Add `--data-dir` and `--database-url`, and pass the open store as `store`. `create` allows a new store."""

    @click.option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default=platformdirs.user_data_path("sdr"),
        envvar="SDR_DATA_DIR",
        show_envvar=True,
        help="The directory of the film files and the SQLite database.",
    )
    @click.option(
        "--database-url",
        envvar="SDR_DATABASE_URL",
        show_envvar=True,
        help="Use PostgreSQL: postgresql://USER:PASSWORD@HOST/DATABASE.",
    )
    @functools.wraps(command)
    def run_with_store(data_dir: Path, database_url: str | None, **options: Any) -> None:
        with closing(Store(data_dir, database_url, create=create)) as store:
            command(store=store, **options)

    return run_with_store


with_existing_store = functools.partial(with_store, create=False)

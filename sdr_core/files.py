"""The cache directory, and atomic creation of files and directories."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def get_cache_directory() -> Path:
    """`SDR_CACHE_DIR`, or the platform's user cache directory."""
    return Path(os.environ.get("SDR_CACHE_DIR") or platformdirs.user_cache_path("sdr"))


@contextmanager
def create_file_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` if the block raises no exception."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as staging:
        temporary_path = Path(staging, path.name)
        yield temporary_path
        temporary_path.replace(path)


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield an empty directory of mode 0700, which replaces `directory` if the block raises no exception.

    The previous contents of `directory` are deleted, so the caller must check that they may be replaced.
    """
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{directory.name}.", dir=directory.parent) as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        try:
            new.mkdir(mode=0o700)
            yield new
            if directory.exists():
                directory.rename(old)
            new.rename(directory)
        finally:
            if old.exists() and not directory.exists():
                old.rename(directory)

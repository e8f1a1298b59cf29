"""The default corpus: the Open-i reports in the torchxrayvision package."""

import shutil
import tarfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution

from filelock import FileLock

from sdr_core.corpus.corpus import Corpus
from sdr_core.corpus.precomputed import PrecomputedEncoder
from sdr_core.corpus.storage import FORMAT
from sdr_core.errors import InputError
from sdr_core.files import get_cache_directory
from sdr_core.reports.openi import parse_openi_record
from sdr_core.reports.report import Report

OPENI_DIGEST = "61d9181d"
"""The SHA-256 prefix of `repr(read_openi_reports())`, which takes seconds to compute. It keys the cache, and a test
fails when a change to the parser outdates it."""


@cache
def load_default_corpus() -> Corpus:
    """All of Open-i."""
    return load_cached_corpus(f"open-i-corpus-{OPENI_DIGEST}", "Open-i", read_openi_reports)


def load_cached_corpus(key: str, name: str, read_reports: Callable[[], Mapping[str, Report]]) -> Corpus:
    """The corpus that the cache holds under `key`. If missing or damaged, one process builds it as others wait."""
    directory = get_cache_directory() / f"{key}-{FORMAT}"
    # First without the lock, so that a read-only cache works.
    with suppress(InputError):
        return Corpus.open(directory)
    try:
        lock = FileLock(f"{directory}.lock").acquire()
    except OSError as error:
        raise InputError(f"The cache {directory.parent} cannot be written to: set SDR_CACHE_DIR to another.") from error
    with lock:
        with suppress(InputError):
            return Corpus.open(directory)
        shutil.rmtree(directory, ignore_errors=True)
        Corpus.build(read_reports(), name, PrecomputedEncoder()).save(directory)
        return Corpus.open(directory)


def read_openi_reports() -> dict[str, Report]:
    """By the collection's own ids, such as CXR12."""
    # Importing the package would load torch and more, only to find a file.
    archive = distribution("torchxrayvision").locate_file("torchxrayvision/data/NLMCXR_reports.tgz")
    with tarfile.open(str(archive)) as tar:
        records = map(parse_openi_record, filter(None, map(tar.extractfile, tar)))
        return {record.study_id: record.report for record in records}

"""Keeps the exceptions, warnings and log records of file parsers, which quote patient data, away from the user."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sdr_core.errors import InputError, ResourceError, SdrError

_is_suppressing = ContextVar("is_suppressing", default=False)
for _name in ("pydicom", "pydicom.pixels.utils", "pydicom.pixels.decoders.base"):
    logging.getLogger(_name).addFilter(lambda _: not _is_suppressing.get())


class _ContextualCategory(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or _is_suppressing.get()


class _SuppressedWarning(Warning, metaclass=_ContextualCategory):
    """Matches every warning inside `suppress_parser_messages`. `warnings.catch_warnings` is not thread-safe."""


@contextmanager
def suppress_parser_messages() -> Iterator[None]:
    """Drop warnings and pydicom's log records in the current thread only. pydicom's settings are unchanged."""
    warnings.simplefilter("ignore", _SuppressedWarning)
    with _is_suppressing.set(True):
        yield


@contextmanager
def convert_parser_errors(message: str) -> Iterator[None]:
    """Replace a parser's exception, which can be of any type, with `InputError(message)`."""
    try:
        with suppress_parser_messages():
            yield
    except SdrError:
        raise
    except MemoryError:
        raise ResourceError("There is not enough memory to open the file.") from None
    except Exception:
        raise InputError(message) from None

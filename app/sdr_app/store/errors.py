"""The store's subclasses of `InputError`."""

from sdr_core.errors import InputError


class NotFoundError(InputError):
    """The record does not exist, or this reader may not see it."""


class StaleEditError(InputError):
    """The request is based on an outdated version. Nothing was overwritten."""

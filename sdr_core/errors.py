"""The errors whose message is one sentence for the user. No message holds patient data."""


class SdrError(Exception):
    """An expected failure. Any other exception is a bug, and interfaces show only its type."""


class InputError(SdrError, ValueError):
    """An argument, file or setting is invalid. Retrying with the same input fails again."""


class ResourceError(SdrError):
    """Memory, disk space or queue capacity is exhausted. A retry may succeed."""


class ServiceError(SdrError):
    """A database, PACS or other server is unreachable or failed. A retry may succeed."""

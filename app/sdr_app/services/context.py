"""The server's long-lived objects, and the caller of one request."""

from dataclasses import dataclass, field
from functools import cached_property

from sdr_app.services.experiments.runner import ExperimentRunner
from sdr_app.services.jobs import JobQueue
from sdr_app.services.model_registry import ModelRegistry
from sdr_app.services.pacs import PacsClient
from sdr_app.services.uploads import UploadStore
from sdr_app.store.errors import NotFoundError
from sdr_app.store.store import Store


@dataclass(frozen=True)
class AppContext:
    store: Store
    models: ModelRegistry
    pacs: PacsClient | None = None
    blinds_readers: bool = False
    """If true, accounts without the admin role can only annotate."""
    jobs: JobQueue = field(default_factory=JobQueue)
    uploads: UploadStore = field(default_factory=UploadStore)

    @cached_property
    def experiment_runner(self) -> ExperimentRunner:
        return ExperimentRunner(self.store, self.models)

    def require_pacs(self) -> PacsClient:
        if self.pacs is None:
            raise NotFoundError("No PACS is configured; start the server with --pacs-url.")
        return self.pacs


@dataclass(frozen=True)
class Reader:
    name: str
    is_admin: bool
    is_blinded: bool
    is_locked: bool
    """Blinded by `--blinded`, not by the selected tab."""

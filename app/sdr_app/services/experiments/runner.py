"""Generation inside the server, with the models that it has loaded."""

import threading
from collections.abc import Mapping

from sdr_app.services.experiments.generation import describe_failure, generate_drafts
from sdr_app.services.model_registry import ModelRegistry
from sdr_app.store.items import Experiment
from sdr_app.store.protocols import ModelSource, Protocol
from sdr_app.store.store import Store
from sdr_core.errors import InputError
lazy from sdr_core.drafting.drafter import Drafter

_SHUTDOWN_TIMEOUT_SECONDS = 10


class ExperimentRunner:
    def __init__(self, store: Store, models: ModelRegistry) -> None:
        self._store, self._models = store, models
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._threads: dict[str, threading.Thread] = {}
        self._errors: dict[str, str] = {}

    def start(self, experiment: Experiment) -> None:
        """Generate the experiment's pending drafts in a background thread, unless one is already doing so."""
        with self._lock:
            if experiment.id not in self._threads:
                self._errors.pop(experiment.id, None)
                self._threads[experiment.id] = threading.Thread(target=self._generate, args=[experiment], daemon=True)
                self._threads[experiment.id].start()

    def get_status(self) -> tuple[frozenset[str], Mapping[str, str]]:
        """The ids of the experiments being generated, and by id the error that ended a whole run."""
        with self._lock:
            return frozenset(self._threads), dict(self._errors)

    def close(self) -> None:
        """Stop after the current study."""
        self._stopping.set()
        for thread in list(self._threads.values()):
            thread.join(_SHUTDOWN_TIMEOUT_SECONDS)

    def _generate(self, experiment: Experiment) -> None:
        try:
            for _ in generate_drafts(self._store, experiment, self._get_drafter):
                if self._stopping.is_set():
                    break
        except Exception as error:
            self._errors[experiment.id] = describe_failure(error)
        finally:
            with self._lock:
                del self._threads[experiment.id]

    def _get_drafter(self, source: ModelSource, _: Protocol) -> Drafter:
        if source.served_name is None:
            raise InputError("This experiment was created on the command line; run `sdr experiment generate`.")
        return self._models.get(self._models.get_index(source.served_name))

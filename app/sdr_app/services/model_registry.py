"""The served models, which load in a background thread while the page is already available."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sdr_core.errors import InputError, SdrError, ServiceError

if TYPE_CHECKING:
    from sdr_core.drafting.drafter import Drafter
    from sdr_core.modeling.screener import Screener

log = logging.getLogger(__name__)

MAX_LOCAL_RUNS = 4
"""On CPU, more concurrent runs add no throughput, and each holds about 70 MB."""


@dataclass(frozen=True)
class LoadingStatus:
    message: str = "Loading the model (the first start downloads it)"
    failed: bool = False


class ModelRegistry:
    def __init__(self, load_drafters: Callable[[], Sequence[Drafter]]) -> None:
        self._load_drafters = load_drafters
        self._idle = threading.Event()
        self._idle.set()
        self._status = LoadingStatus()
        self._local_slots = threading.BoundedSemaphore(MAX_LOCAL_RUNS)
        self.drafters: Sequence[Drafter] = ()

    def load(self) -> None:
        """Start loading, or retry after a failure."""
        if self._idle.is_set() and not self.drafters:
            self._idle.clear()
            self._status = LoadingStatus()
            threading.Thread(target=self._load_and_warm_up, daemon=True).start()

    def get(self, index: int = 0) -> Drafter:
        """Blocks until loading has ended."""
        self._idle.wait()
        if not self.drafters:
            raise ServiceError(self._status.message)
        if not 0 <= index < len(self.drafters):
            raise InputError(f"model must be in 0..{len(self.drafters) - 1}, got {index}.")
        return self.drafters[index]

    def get_index(self, name: str) -> int:
        self.get()
        names = [drafter.generator.info.name for drafter in self.drafters]
        if name not in names:
            raise InputError(f"The model {name!r} is not served; the served models are {', '.join(names)}.")
        return names.index(name)

    def get_screener(self) -> Screener | None:
        """The screener of the first model that has one. Does not block."""
        return next(filter(None, (drafter.prompt_builder.screener for drafter in self.drafters)), None)

    def acquire_slot(self, drafter: Drafter) -> AbstractContextManager[object]:
        """Limit the concurrent runs of local models to `MAX_LOCAL_RUNS`. Endpoints have no limit."""
        return self._local_slots if drafter.generator.info.can_continue else nullcontext()

    @property
    def loading_status(self) -> LoadingStatus | None:
        return None if self.drafters else self._status

    def _load_and_warm_up(self) -> None:
        log.info("Loading the model. The first start also downloads it, and builds the corpus.")
        try:
            drafters = self._load_drafters()
            for drafter in drafters:
                drafter.warm_up()
            self.drafters = drafters
            log.info("Ready to draft.")
        except Exception as error:
            is_expected = isinstance(error, SdrError)
            message = str(error) if is_expected else "The model could not be loaded; see the server's log."
            self._status = LoadingStatus(message, failed=True)
            log.error(message, exc_info=not is_expected)
        finally:
            self._idle.set()

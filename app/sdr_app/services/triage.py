"""Background screening of every imported study. It pauses while a reader watches a run."""

import hashlib
import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from sdr_app.store.screenings import Triage
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredFilm
from sdr_core.errors import InputError, SdrError
from sdr_core.imaging.gate import objection
from sdr_core.imaging.loading import read_radiograph
from sdr_core.reports.claims import sort_by_urgency
from sdr_core.reports.vocabulary import FINDINGS

if TYPE_CHECKING:
    from sdr_core.modeling.cue import Screening
    from sdr_core.modeling.screener import Screener

POLL_INTERVAL_SECONDS = 1.0
"""Between queries for work, which another process may also have imported."""
_BUSY_INTERVAL_SECONDS = 0.25
_BATCH_SIZE = 8

_log = logging.getLogger(__name__)


def compute_triage(screening: Screening) -> Triage:
    """The score is the pneumothorax margin, since a pneumothorax below the reporting threshold is still urgent."""
    findings = sorted(sort_by_urgency(screening.reported & FINDINGS.keys()), key=lambda f: not FINDINGS[f].critical)
    margins = {prediction.cued.finding: prediction.margin for prediction in screening.predictions}
    is_critical = any(FINDINGS[finding].critical for finding in findings)
    return Triage(tuple(findings), is_critical, float(margins.get("pneumothorax", 0)))


def get_screener_id(screener: Screener) -> str:
    """Calibration is fitted to the weights, so it identifies the screener."""
    return hashlib.sha256(repr(screener.calibration).encode()).hexdigest()


class TriageService:
    def __init__(self, store: Store, get_screener: Callable[[], Screener | None], is_busy: Callable[[], bool]) -> None:
        """`get_screener` must not block, and returns `None` while there is none. No work starts while `is_busy`."""
        self._store, self._get_screener, self._is_busy = store, get_screener, is_busy
        self._failed_ids: set[str] = set()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="triage", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Return once the film in progress is finished."""
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def process_batch(self) -> bool:
        """Update a few outdated headers or, if there are none, screen a few films. Return whether there was work."""
        if film_ids := self._store.studies.list_outdated_films(limit=_BATCH_SIZE):
            for film_id in film_ids:
                if self._wait_until_idle():
                    self._store.studies.refresh_header(film_id)
            return True
        if (screener := self._get_screener()) is None:
            return False
        screener_id = get_screener_id(screener)
        films = self._store.screenings.list_pending(screener_id, _BATCH_SIZE, self._failed_ids)
        for film in films:
            try:
                self._screen_film(film, screener, screener_id)
            except InputError as error:
                self._failed_ids.add(film.id)
                _log.warning("Study %s was not screened. %s", film.study_id, error)
            except SdrError:
                raise
            except Exception:
                self._failed_ids.add(film.id)
                _log.exception("Screening of study %s failed.", film.study_id)
        return bool(films)

    def _screen_film(self, film: StoredFilm, screener: Screener, screener_id: str) -> None:
        if not self._wait_until_idle():
            return
        radiograph = read_radiograph(self._store.studies.read(film))
        # The film may have been imported under an earlier gate.
        if film.overridden_by is None and (reason := objection(radiograph)):
            self._store.studies.record_objection(film.id, reason)
        elif self._wait_until_idle():
            self._store.screenings.save(film.id, screener_id, compute_triage(screener.screen(radiograph)))

    def _wait_until_idle(self) -> bool:
        """Return False if the service has been closed."""
        while not self._closed.is_set() and self._is_busy():
            self._closed.wait(_BUSY_INTERVAL_SECONDS)
        return not self._closed.is_set()

    def _run(self) -> None:
        while self._wait_until_idle():
            try:
                if self.process_batch():
                    continue
            except SdrError as error:
                _log.warning("Background screening will be retried. %s", error)
            self._closed.wait(POLL_INTERVAL_SECONDS)

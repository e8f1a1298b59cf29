"""What the screener can show for a run's findings: their regions, and how often such a score was right."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from sdr_app.services.context import AppContext
from sdr_app.services.film_cache import decode_film
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredFilm
from sdr_core.drafting.run import Run
from sdr_core.modeling.cue import ObservedFrequency, Region, Screening

if TYPE_CHECKING:
    from sdr_core.modeling.screener import Screener


@dataclass(frozen=True)
class Evidence:
    regions: tuple[Region, ...] = ()
    """Those of the run's sentences, for the findings whose localization was measured."""
    frequencies: dict[str, ObservedFrequency] = field(default_factory=dict)


def load_evidence(context: AppContext, film: StoredFilm, run: Run) -> Evidence:
    """Empty unless a calibrated screener cued `run`, and its model is still served."""
    drafters = {drafter.generator.info.name: drafter for drafter in context.models.drafters}
    drafter = drafters.get(run.started.model.name)
    is_calibrated = any(draft.ruled_out or draft.regions for draft in run.drafts)
    if not (is_calibrated and drafter and (screener := drafter.prompt_builder.screener)):
        return Evidence()
    predictions = {each.cued.finding: each for each in _screen_film(context.store, film, screener).predictions}
    localized = {finding for finding, prediction in predictions.items() if prediction.is_localized}
    regions = (region for draft in run.drafts for sentence in draft.sentences for region in sentence.regions)
    return Evidence(
        tuple(dict.fromkeys(region for region in regions if region.finding in localized)),
        {finding: prediction.frequency for finding, prediction in predictions.items() if prediction.frequency},
    )


@cached(LRUCache(256), key=lambda store, film, screener: (film.id, screener), condition=threading.Condition())
def _screen_film(store: Store, film: StoredFilm, screener: Screener) -> Screening:
    return screener.screen(decode_film(store.studies.read(film)))

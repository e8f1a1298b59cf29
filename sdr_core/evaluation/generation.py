"""The first phase of an evaluation: draft every trial once, by default without pruning."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.concurrency import EventCollector, map_runs
from sdr_core.errors import SdrError
from sdr_core.evaluation.journal import Journal, RunRecord
from sdr_core.evaluation.model_spec import ModelSpec
from sdr_core.evaluation.results import Failure
from sdr_core.evaluation.trials import Trial
from sdr_core.imaging.loading import load_radiograph
from sdr_core.settings import Policy, Settings


def open_journal(output_directory: Path, spec: ModelSpec, k: int, shard_name: str, pruned: bool = False) -> Journal:
    parameters = {"model or prompt": spec.compute_fingerprint(), "K": k, "temperature": Settings(k=k).temperature}
    return Journal(output_directory / ("pruned-runs" if pruned else "runs") / spec.label, parameters, shard_name)


def generate_runs(
    spec: ModelSpec, trials: Sequence[Trial], corpus: Corpus, k: int, journal: Journal, pruned: bool = False
) -> list[Failure]:
    """Append the runs that `journal` lacks. The model is loaded only if there are any."""
    missing = [trial for trial in trials if trial.key not in journal]
    if not missing:
        return []
    drafter, journal_lock = spec.load_drafter(corpus), threading.Lock()

    def run_trial(trial: Trial, collect_events: EventCollector) -> Failure | None:
        settings = Settings(k=k, seed=trial.seed, policy=Settings.policy if pruned else Policy.OFF)
        try:
            radiograph = load_radiograph(trial.study.frontal)
            start = time.perf_counter()
            events = collect_events(drafter.draft(radiograph, settings, override=True))
            record = RunRecord(events, round(time.perf_counter() - start, 3), spec.screen_film(radiograph))
        except SdrError as error:
            return Failure(spec.label, trial.study.location, str(error))
        with journal_lock:
            journal.append(trial.key, record)
        return None

    with closing(map_runs(run_trial, missing)) as results:
        progress = tqdm(results, spec.label, len(trials), initial=len(trials) - len(missing), unit=" runs")
        failures = [failure for failure in progress if failure]
    return list(dict.fromkeys(failures))

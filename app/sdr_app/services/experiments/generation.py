"""Generates the drafts of model arms ahead of reading. Each study is stored at once, so a restart resumes."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

lazy from transformers import AutoConfig

from sdr_app.store.items import Experiment, Item
from sdr_app.store.protocols import Arm, ModelSource, Protocol
from sdr_app.store.store import Store
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError, SdrError
from sdr_core.generators.protocol import DraftStatus
from sdr_core.imaging.loading import read_radiograph
from sdr_core.reports.report import Report
from sdr_core.settings import Policy, Settings
lazy from sdr_core.drafting.drafter import Drafter
lazy from sdr_core.drafting.loop import build_candidates
lazy from sdr_core.evaluation.model_spec import ModelSpec, build_model_specs
lazy from sdr_core.generators.providers import resolve_endpoint
lazy from sdr_core.hub import load_pretrained
lazy from sdr_core.imaging.gate import objection
lazy from sdr_core.modeling.checkpoint import Checkpoint
lazy from sdr_core.selection.rules import select_candidate

_log = logging.getLogger(__name__)

type DrafterLoader = Callable[[ModelSource, Protocol], Drafter]


@dataclass(frozen=True)
class GenerationProgress:
    done: int
    total: int
    """One for each pending pair of a study and a model."""


def describe_models(models: Sequence[str], endpoint: str | None, prompt: str | None) -> dict[str, ModelSource]:
    """Each model's source by arm name. `endpoint` serves the last model. Raises `InputError` for an unknown one."""
    sources = {}
    for spec in build_model_specs(models, prompt=prompt) if models else ():
        spec = replace(spec, endpoint=endpoint if spec.model == models[-1] else None)
        paths = [str(Path(name).resolve()) if name and Path(name).exists() else name for name in (spec.model, prompt)]
        if not resolve_endpoint(spec.model, spec.endpoint):
            # A name that is not a directory is taken for a Hugging Face id, which only loading can confirm.
            load_pretrained(AutoConfig.from_pretrained, Checkpoint.open(spec.model).metadata.base)
        sources[spec.label] = ModelSource(paths[0], spec.endpoint, paths[1], spec.compute_fingerprint())
    return sources


def load_drafter(source: ModelSource, protocol: Protocol) -> Drafter:
    if source.served_name:
        raise InputError("This experiment uses a running server's models; resume it in the Experiments tab.")
    if ModelSpec("", source.model, source.endpoint, source.prompt).compute_fingerprint() != source.fingerprint:
        raise InputError(f"The weights or the prompt of {source.model} changed after the experiment was created.")
    return Drafter.load(source.model, corpus=protocol.corpus, endpoint=source.endpoint, prompt=source.prompt)


def generate_drafts(
    store: Store, experiment: Experiment, load: DrafterLoader = load_drafter
) -> Iterator[GenerationProgress]:
    """Draft every pending study, one model at a time. A study's failure is stored, and retried by the next call."""
    arms_by_source: dict[ModelSource, dict[int, Arm]] = defaultdict(dict)
    for index, arm in enumerate(experiment.protocol.arms):
        if arm.source:
            arms_by_source[arm.source][index] = arm
    pending = {
        source: store.experiments.list_pending_items(experiment, arms) for source, arms in arms_by_source.items()
    }
    done, total = 0, sum(map(len, pending.values()))
    yield GenerationProgress(done, total)
    for source, arms in arms_by_source.items():
        if not pending[source]:
            continue
        drafter = load(source, experiment.protocol)
        for item in pending[source]:
            try:
                reports, error = _draft_item(store, item, drafter, arms), None
            except Exception as failure:
                reports, error = {index: [] for index in arms}, describe_failure(failure)
            store.experiments.save_outputs(item, reports, error)
            done += 1
            yield GenerationProgress(done, total)
        del drafter


def _draft_item(store: Store, item: Item, drafter: Drafter, arms: Mapping[int, Arm]) -> dict[int, list[Report]]:
    """The rule arms of a model select from one run, and all models get the same seed, so comparisons are paired."""
    protocol = item.experiment.protocol
    film = store.studies.get(item.study_id).get_film(item.film_id)
    radiograph = read_radiograph(store.studies.read(film))
    if film.overridden_by is None and (reason := objection(radiograph)):
        raise InputError(reason)
    settings = Settings(k=protocol.k, seed=protocol.seed + item.number)
    if protocol.drafts_per_arm > 1 or any(arm.rule for arm in arms.values()):
        settings = replace(settings, policy=Policy.OFF)
    run = Run.of(drafter.draft(radiograph, settings, override=True))
    assert run.selected
    complete = [index for index, draft in enumerate(run.drafts) if draft.status is DraftStatus.COMPLETE]
    reports = {}
    for arm_index, arm in arms.items():
        selected = run.selected.draft
        if arm.rule:
            selected = select_candidate(build_candidates(run), drafter.corpus, replace(settings, rule=arm.rule)).index
        indices = [selected, *(index for index in complete if index != selected)]
        reports[arm_index] = [run.drafts[index].report for index in indices[: protocol.drafts_per_arm]]
    return reports


def describe_failure(failure: Exception) -> str:
    if isinstance(failure, SdrError):
        return str(failure)
    _log.error("Drafting a study of an experiment failed.", exc_info=failure)
    return f"Drafting failed with {type(failure).__name__}; the log has the traceback."

"""The second phase of an evaluation: replay the recorded runs, and score them beside the controls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from sdr_core.corpus.corpus import Corpus
from sdr_core.errors import InputError
from sdr_core.evaluation import controls, variants
from sdr_core.evaluation.journal import Journal
from sdr_core.evaluation.metrics.bootstrap import Bootstrap
from sdr_core.evaluation.metrics.scorer import OutcomeScorer
from sdr_core.evaluation.outcomes import CachedCorpus, Outcome, OutcomeGrid, replay_variants, summarize_run
from sdr_core.evaluation.results import Failure, FindingRow, ResultRow, Results, RowKind, StudyGroup, SweepPoint
from sdr_core.evaluation.trials import Trial
from sdr_core.evaluation.variants import DEFAULT, RANDOM, UNPRUNED
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.settings import Policy, Settings

ORACLE, SCREENER, SHUFFLED = "Oracle: the best draft", "Screener alone", "Default on shuffled films"
NORMAL, ABNORMAL = "Constant normal report", "Constant abnormal report"

type _RowKey = tuple[RowKind, str | None, str]
type _ModelOutcomes = dict[Settings | str, OutcomeGrid]
"""One model's outcomes by the settings of a replayed variant, or by the name of a row that is not replayed."""


def compare_models(
    journals: Mapping[str, Journal],
    trials: Sequence[Sequence[Trial]],
    corpus: Corpus,
    k: int,
    failures: Sequence[Failure] = (),
    radeval: bool = False,
    pruned: bool = False,
) -> Results:
    """Score the studies that every model drafted with every seed. Rules and sweeps use the first model's drafts.

    With `pruned`, the journals hold runs of the default settings, which cannot be replayed with other settings.
    """
    trials = [seeds for seeds in trials if all(t.key in journal for t in seeds for journal in journals.values())]
    if len(trials) < 2:
        cause = f" ({failures[0].cause.rstrip('.')})" if failures else ""
        raise InputError(f"Evaluation needs at least 2 drafted studies, got {len(trials)}{cause}.")
    studies, first_model = [seeds[0].study for seeds in trials], next(iter(journals))
    sweeps = ({}, {}) if pruned else (variants.build_k_sweep(k), variants.build_pruning_sweep(k))
    swept = [settings for sweep in sweeps for curve in sweep.values() for settings in curve]
    main, extra = [*variants.build_main_variants(k).values()], [*variants.build_rule_variants(k).values(), *swept]
    outcomes, seconds = {}, {}
    for model, journal in journals.items():
        replayed = [] if pruned else main + extra if model == first_model else main
        outcomes[model], seconds[model] = _read_outcomes(model, journal, trials, replayed, corpus)

    grids = _build_rows(outcomes, corpus, k)
    scorer = OutcomeScorer(studies, grids.values(), [outcomes[first_model][s] for s in swept], corpus, radeval)
    ratios = {key: scorer.score_outcomes(grid) for key, grid in grids.items()}
    is_normal = np.array([study.is_normal for study in studies])
    masks = {StudyGroup.ALL: np.ones_like(is_normal), StudyGroup.NORMAL: is_normal, StudyGroup.ABNORMAL: ~is_normal}
    bootstraps = {group: Bootstrap(mask) for group, mask in masks.items()}
    estimate_all = bootstraps[StudyGroup.ALL].estimate_metrics

    def build_row(key: _RowKey, *compared: _RowKey) -> ResultRow:
        arrays = [ratios[other] for other in compared]
        return ResultRow(*key, {group: bootstrap.estimate_metrics(*arrays) for group, bootstrap in bootstraps.items()})

    def build_point(settings: Settings) -> SweepPoint:
        scores = estimate_all(scorer.score_outcomes(outcomes[first_model][settings], all_metrics=False))
        margin = settings.margin if settings.policy is Policy.CLINICAL else None
        return SweepPoint(settings.k, settings.threshold, margin, scores)

    k_sweep, pruning_sweep = ({name: [*map(build_point, curve)] for name, curve in s.items()} for s in sweeps)
    positive_counts = {finding: sum(finding in study.true_findings for study in studies) for finding in FINDINGS}
    return Results(
        split=studies[0].split,
        study_counts={group: int(mask.sum()) for group, mask in masks.items()},
        seed_count=len(trials[0]),
        k=k,
        corpus_size=len(corpus.report_ids),
        run_seconds=estimate_all(seconds),
        failures=list(failures),
        rows=[build_row(key, key) for key in ratios],
        differences=[
            build_row((RowKind.DIFFERENCE, model, name), (RowKind.MODEL, model, DEFAULT), baseline)
            for model in journals
            for name, baseline in _list_baselines(model, first_model).items()
            if baseline in ratios
        ],
        finding_rows=[
            FindingRow(kind, model, finding, count, estimate_all(scorer.score_finding(grid, finding)))
            for (kind, model, name), grid in grids.items()
            if model and name in (DEFAULT, SCREENER, SHUFFLED)
            for finding, count in positive_counts.items()
            if count or any(finding in outcome.named for seeds in grid for outcome in seeds)
        ],
        k_sweep=k_sweep,
        pruning_sweep=pruning_sweep,
    )


def _read_outcomes(
    model: str, journal: Journal, trials: Sequence[Sequence[Trial]], settings: list[Settings], corpus: Corpus
) -> tuple[_ModelOutcomes, np.ndarray]:
    """Also returns each study's (seconds, run count). With no `settings`, `DEFAULT` holds the runs as recorded."""
    corpus, settings = CachedCorpus(corpus), list(dict.fromkeys(settings))
    seconds = np.zeros((len(trials), 2))
    grid: list[list[dict[Settings | str, Outcome]]] = [[] for _ in trials]
    for index, seeds in enumerate(tqdm(trials, f"Replaying {model}", unit=" studies")):
        for trial in seeds:
            record = journal[trial.key]
            seconds[index] += record.seconds, 1
            outcomes: dict[Settings | str, Outcome] = {}
            if settings:
                replayed, reports = replay_variants(record.events, settings, corpus)
                outcomes.update(replayed.items())
                outcomes[ORACLE] = controls.select_oracle(reports, trial.study, corpus)
            else:
                outcomes[DEFAULT] = summarize_run(record.events)
            if record.screened is not None:
                outcomes[SCREENER] = Outcome(None, record.screened)
            grid[index].append(outcomes)
    return {key: [[outcomes[key] for outcomes in seeds] for seeds in grid] for key in grid[0][0]}, seconds


def _build_rows(outcomes: Mapping[str, _ModelOutcomes], corpus: Corpus, k: int) -> dict[_RowKey, OutcomeGrid]:
    sources: list[tuple[RowKind, Mapping[str, Settings | str]]] = [
        (RowKind.MODEL, {DEFAULT: DEFAULT}),
        (RowKind.MODEL, variants.build_main_variants(k)),
        (RowKind.RULE, variants.build_rule_variants(k)),
        (RowKind.ORACLE, {ORACLE: ORACLE}),
        (RowKind.SCREENER, {SCREENER: SCREENER}),
    ]
    rows: dict[_RowKey, OutcomeGrid] = {}
    for model, grids in outcomes.items():
        for kind, keys in sources:
            rows |= {(kind, model, name): grids[key] for name, key in keys.items() if key in grids}
        rows[RowKind.CONTROL, model, SHUFFLED] = shuffled = _shuffle_studies(rows[RowKind.MODEL, model, DEFAULT])
    for name, report in ((NORMAL, controls.select_constant_normal(corpus)), (ABNORMAL, controls.CONSTANT_ABNORMAL)):
        rows[RowKind.CONTROL, None, name] = [[Outcome.from_report(report)]] * len(shuffled)
    return rows


def _shuffle_studies(grid: OutcomeGrid) -> OutcomeGrid:
    """A run depends only on its film, so another study's outcome is the model's output for a wrong film."""
    orders = [controls.sample_derangement(len(grid), seed) for seed in range(len(grid[0]))]
    return [
        [replace(grid[other][seed], tokens=None) for seed, other in enumerate(others)]
        for others in zip(*orders, strict=True)
    ]


def _list_baselines(model: str, first_model: str) -> dict[str, _RowKey]:
    """The rows that are subtracted from the default row of `model`, by the name of the difference."""
    baselines: dict[str, _RowKey] = {
        f"Default minus {first_model}'s": (RowKind.MODEL, first_model, DEFAULT),
        "Default minus no pruning": (RowKind.MODEL, model, UNPRUNED),
        "Default minus a random draft": (RowKind.MODEL, model, RANDOM),
        "Default minus shuffled films": (RowKind.CONTROL, model, SHUFFLED),
        "Default minus the constant normal report": (RowKind.CONTROL, None, NORMAL),
        "Default minus the screener alone": (RowKind.SCREENER, model, SCREENER),
    }
    return {name: key for name, key in baselines.items() if key != (RowKind.MODEL, model, DEFAULT)}

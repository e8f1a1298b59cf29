"""An experiment's results, from each reader's latest revision."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
lazy import pandas as pd

from sdr_app.services.experiments.measures import MEASURE_LABELS, list_unmeasured_items
from sdr_app.services.experiments.statistics import (
    Estimate,
    compute_alpha,
    estimate_ratios,
    estimate_strengths,
    estimate_win_rates,
)
from sdr_app.store.annotations import Annotation
from sdr_app.store.answers import ErrorKind
from sdr_app.store.experiments import GenerationState
from sdr_app.store.items import Experiment
from sdr_app.store.protocols import DEFAULT_EXPERIMENT
from sdr_app.store.readings import ExperimentRecord
from sdr_app.store.store import Store
from sdr_core.settings import Rule

_DRAFT_COLUMNS = ("answer", "study", "arm", "option", "rank", "errors", "is_displayed", *MEASURE_LABELS)


@dataclass(frozen=True)
class ReaderProgress:
    reader: str
    assigned: int
    answered: int
    """Skipped studies are included."""


@dataclass(frozen=True)
class ExperimentProgress:
    generation: GenerationState
    readers: tuple[ReaderProgress, ...]
    """Every expected reader, including those who have not started."""


@dataclass(frozen=True)
class ArmResult:
    name: str
    win_rate: Estimate | None
    strength: Estimate | None
    significant_errors: Estimate | None
    """The mean number of clinically significant errors in a report."""
    win_rates_against: dict[str, Estimate | None]


@dataclass(frozen=True)
class Agreement:
    alpha: float | None
    """Krippendorff's alpha on whether each option is a reader's best."""
    study_count: int
    """The studies with at least 2 options and at least 2 answers."""


@dataclass(frozen=True)
class MeasureResult:
    label: str
    concordance: Estimate | None
    """The fraction of a reader's strictly ordered option pairs that the measure orders the same way."""


@dataclass(frozen=True)
class RuleScore:
    rule: Rule
    preferred_count: int
    """The answers in which the rule's draft was the reader's best, alone or tied."""
    answer_count: int
    """The answers that had at least 2 options and found one acceptable."""
    expected_count: float
    """The expected value of `preferred_count` for a random draft."""


@dataclass(frozen=True)
class ExperimentResults:
    experiment: Experiment
    progress: ExperimentProgress
    answer_count: int
    """Skips are not included."""
    study_count: int
    none_acceptable_count: int
    skip_counts: Counter[str]
    median_seconds: dict[str, float]
    """Like `skip_counts`, by reader."""
    arms: tuple[ArmResult, ...]
    agreement: Agreement
    measures: tuple[MeasureResult, ...]
    unmeasured_count: int
    """The answered studies whose automatic measures are not yet computed."""
    error_counts: Counter[tuple[ErrorKind, bool]]
    """By kind and significance."""
    rules: tuple[RuleScore, ...]
    """Only the default experiment, whose readers rank all drafts of a run, has these."""


def get_progress(store: Store, experiment: Experiment) -> ExperimentProgress:
    generation, counts = store.experiments.get_generation_state(experiment), store.readings.count_answers(experiment)
    if names := experiment.protocol.readers:
        assigned = {name: counts.assigned.get(name, 0) for name in names}
    else:
        expected = {user.name for user in store.users.list_all() if not user.admin} | counts.assigned.keys()
        study_count = generation.study_count
        if experiment.id == DEFAULT_EXPERIMENT:
            study_count = len(store.annotations.get_queue(experiment, ""))
        assigned = dict.fromkeys(sorted(expected), study_count)
    readers = (ReaderProgress(name, count, counts.answered.get(name, 0)) for name, count in assigned.items())
    return ExperimentProgress(generation, tuple(readers))


def compute_experiment_results(store: Store, experiment: Experiment) -> ExperimentResults:
    record = store.readings.get_experiment_record(experiment)
    annotations = [annotation for annotation in record.annotations if not annotation.answer.skipped]
    arm_names = [arm.name for arm in experiment.protocol.arms]
    arm_names = arm_names or sorted({draft.arm for item in record.items.values() for draft in item.drafts})
    seconds = defaultdict(list)
    for annotation in annotations:
        seconds[annotation.reader].append(annotation.answer.seconds)
    drafts = _tabulate_drafts(record, annotations, arm_names)
    return ExperimentResults(
        experiment=experiment,
        progress=get_progress(store, experiment),
        answer_count=len(annotations),
        study_count=len({annotation.item_id for annotation in annotations}),
        none_acceptable_count=sum(annotation.answer.none_acceptable for annotation in annotations),
        skip_counts=Counter(annotation.reader for annotation in record.annotations if annotation.answer.skipped),
        median_seconds={reader: median(values) for reader, values in seconds.items()},
        arms=_compare_arms(drafts, arm_names),
        agreement=_compute_agreement(annotations),
        measures=_compare_measures(drafts),
        unmeasured_count=len(list_unmeasured_items(record)),
        error_counts=Counter((mark.kind, mark.significant) for a in annotations for mark in a.answer.error_marks),
        rules=_score_rules(record, annotations),
    )


def _tabulate_drafts(record: ExperimentRecord, annotations: Sequence[Annotation], arm_names: list[str]) -> pd.DataFrame:
    """One row for each draft of each answer. `rank` is NaN if none was acceptable, and a lower measure is better."""
    # Sorted, so that the resamples do not depend on the order of the answers.
    answered = sorted({annotation.item_id for annotation in annotations}, key=lambda key: record.items[key].number)
    study_indices = {item_id: index for index, item_id in enumerate(answered)}
    item_columns = {}
    for item_id in answered:
        item = record.items[item_id]
        item_columns[item_id] = [
            # The reference is at distance 0 from itself, which says nothing of a measure.
            (arm_names.index(draft.arm), _orient_measures({} if item.is_reference(draft) else measures))
            for draft, measures in zip(item.drafts, item.measures or [{}] * len(item.drafts), strict=True)
        ]
    rows = []
    for answer_index, annotation in enumerate(annotations):
        study_index, answer = study_indices[annotation.item_id], annotation.answer
        significant = [mark.option for mark in answer.error_marks if mark.significant]
        for option, (indices, rank) in enumerate(zip(annotation.options, answer.competition_ranks, strict=True)):
            for index in indices:
                arm, measures = item_columns[annotation.item_id][index]
                errors = significant.count(option)
                rows.append((answer_index, study_index, arm, option, rank, errors, index == indices[0], *measures))
    table = pd.DataFrame(np.array(rows, dtype=float).reshape(-1, len(_DRAFT_COLUMNS)), columns=_DRAFT_COLUMNS)
    return table.astype({"answer": int, "study": int, "arm": int, "is_displayed": bool})


def _orient_measures(measures: Mapping[str, float]) -> tuple[float, ...]:
    if not measures:
        return (np.nan,) * len(MEASURE_LABELS)
    return tuple(-measures[key] if key == "bertscore" else measures[key] for key in MEASURE_LABELS)


def _sum_by(drafts: pd.DataFrame, table: pd.DataFrame, keys: Sequence[str], values: object, *shape: int) -> np.ndarray:
    """Sum `values` over the rows of `table`, into an array of `[studies, *shape]` that is indexed by `keys`."""
    totals = np.zeros((drafts["study"].nunique(), *shape))
    np.add.at(totals, tuple(table[key].to_numpy() for key in ("study", *keys)), np.asarray(values, dtype=float))
    return totals


def _compare_arms(drafts: pd.DataFrame, arm_names: Sequence[str]) -> tuple[ArmResult, ...]:
    """An answer is one comparison of each pair of arms: the mean over their pairs of drafts, with a tie as 1/2."""
    arm_count = len(arm_names)
    ranked = drafts.dropna(subset="rank")[["answer", "study", "arm", "rank"]]
    ranked["weight"] = 1 / ranked.groupby(["answer", "arm"])["rank"].transform("size")
    pairs = ranked.merge(ranked.drop(columns="study"), on="answer", suffixes=("", "_other"))
    pairs = pairs[pairs["arm"] != pairs["arm_other"]]
    scores = (1 + np.sign(pairs["rank_other"] - pairs["rank"])) / 2 * pairs["weight"] * pairs["weight_other"]
    wins = _sum_by(drafts, pairs, ("arm", "arm_other"), scores, arm_count, arm_count)
    flat_shape = len(wins), arm_count**2
    head_to_head = estimate_ratios(wins.reshape(flat_shape), (wins + wins.transpose(0, 2, 1)).reshape(flat_shape))
    errors = estimate_ratios(*(_sum_by(drafts, drafts, ["arm"], values, arm_count) for values in (drafts["errors"], 1)))
    columns = zip(arm_names, estimate_win_rates(wins), estimate_strengths(wins), errors, strict=True)
    return tuple(
        ArmResult(*column, dict(zip(arm_names, head_to_head[index * arm_count :], strict=False)))
        for index, column in enumerate(columns)
    )


def _compare_measures(drafts: pd.DataFrame) -> tuple[MeasureResult, ...]:
    keys = list(MEASURE_LABELS)
    measured = drafts[drafts["is_displayed"]].dropna()[["answer", "study", "rank", *keys]]
    pairs = measured.merge(measured.drop(columns="study"), on="answer", suffixes=("", "_other"))
    pairs = pairs[pairs["rank"] < pairs["rank_other"]]
    # Rounded, so that floating-point noise does not break a tie.
    differences = (pairs[[f"{key}_other" for key in keys]].to_numpy() - pairs[keys].to_numpy()).round(6)
    terms = (_sum_by(drafts, pairs, (), values, len(keys)) for values in ((1 + np.sign(differences)) / 2, 1))
    return tuple(map(MeasureResult, MEASURE_LABELS.values(), estimate_ratios(*terms), strict=True))


def _compute_agreement(annotations: Sequence[Annotation]) -> Agreement:
    reader_counts = Counter(annotation.item_id for annotation in annotations if len(annotation.options) > 1)
    value_counts: dict[tuple[str, int], list[int]] = defaultdict(lambda: [0, 0])
    for annotation in annotations:
        if reader_counts[annotation.item_id] > 1:
            for drafts, rank in zip(annotation.options, annotation.answer.competition_ranks, strict=True):
                value_counts[annotation.item_id, drafts[0]][rank == 1] += 1
    alpha = compute_alpha(np.array(list(value_counts.values())).reshape(-1, 2))
    return Agreement(alpha, sum(count > 1 for count in reader_counts.values()))


def _score_rules(record: ExperimentRecord, annotations: Sequence[Annotation]) -> tuple[RuleScore, ...]:
    outcomes: dict[Rule, list[tuple[bool, float]]] = defaultdict(list)
    for annotation in annotations:
        run = record.items[annotation.item_id].run
        if run and len(annotation.options) > 1 and (preferred := annotation.preferred_drafts):
            for rule, index in run.picks.items():
                outcomes[rule].append((index in preferred, len(preferred) / sum(map(len, annotation.options))))
    return tuple(
        RuleScore(rule, sum(hit for hit, _ in outcomes[rule]), len(outcomes[rule]), sum(p for _, p in outcomes[rule]))
        for rule in Rule
        if rule in outcomes
    )

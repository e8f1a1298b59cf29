"""An evaluation's results as the tables that the HTML and the Markdown report share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sdr_core.evaluation.results import ResultRow, Results, RowKind, Scores, StudyGroup, SweepPoint
from sdr_core.reports.claims import MAJOR_FINDINGS
from sdr_core.reports.vocabulary import FINDINGS

# Each metric's heading and number format.
METRIC_FORMATS = {
    "f1": ("Finding F1", ".3f"),
    "precision": ("Precision", ".2f"),
    "recall": ("Sensitivity", ".2f"),
    "specificity": ("Specificity", ".2f"),
    "bertscore": ("BERTScore", ".3f"),
    "bleu4": ("BLEU-4", ".3f"),
    "rouge_l": ("ROUGE-L", ".3f"),
    "similarity_cosine": ("1 - Chamfer", ".3f"),
    "similarity_clinical": ("1 - clinical Chamfer", ".3f"),
    "radgraph": ("RadGraph F1", ".3f"),
    "chexbert": ("CheXbert F1", ".3f"),
    "tokens": ("Tokens", ".0f"),
    "tokens_saved": ("Tokens saved", ".0%"),
    "same_winner": ("Same winner as unpruned", ".0%"),
    "pruned_by_distance": ("Prunings by distance", ".0%"),
    "finished": ("Drafts finished", ".1f"),
    "choice": ("Two or more finished", ".0%"),
    "placeholder": ("Placeholder", ".1%"),
    "cites_prior": ("Cites a prior", ".1%"),
    "contradicts": ("Contradicts itself", ".1%"),
    "repeats": ("Repeats itself", ".1%"),
    "contradicts_or_repeats": ("Either", ".1%"),
    "bare_label": ("Bare labels", ".1%"),
    "copied_impression": ("Impression only copies", ".1%"),
    "rejected": ("Sentences sampled again", ".1%"),
    "false_denial": ("False denials", ".1%"),
    "false_all_clear": ("All-clear, abnormal films", ".1%"),
    "normal_all_clear": ("All-clear, normal films", ".0%"),
    "normal_pleura_denied": ("Effusion and pneumothorax denied, normal films", ".0%"),
    "normal_none_reported": ("No major finding, normal films", ".0%"),
    "sided": ("Has a side", ".0%"),
    "side_right": ("Side right", ".0%"),
    "side_opposite": ("Side opposite", ".1%"),
    "region_hit": ("Region hits", ".0%"),
}
_FINDINGS = ("f1", "precision", "recall", "specificity")
_WORDING = ("bertscore", "bleu4", "rouge_l", "similarity_cosine", "similarity_clinical", "radgraph", "chexbert")
_HEADLINE = ("f1", "specificity", "false_denial", "bertscore", "similarity_cosine", "tokens_saved")
_SWEEP = ("f1", "specificity", "bertscore", "tokens_saved", "same_winner", "finished")
_COST = ("tokens", "tokens_saved", "same_winner", "pruned_by_distance", "finished", "choice")
_TEXT_ERRORS = ("placeholder", "cites_prior", "contradicts", "repeats", "contradicts_or_repeats")
_STYLE_ERRORS = ("bare_label", "copied_impression", "rejected")
_DENIALS = ("false_denial", "false_all_clear", "normal_all_clear", "normal_pleura_denied", "normal_none_reported")
_LOCATION = ("sided", "side_right", "side_opposite", "region_hit")

_LabelledScores = Sequence[tuple[str, Scores, str]]
"""Each row's label, scores and kind."""


@dataclass(frozen=True)
class TableRow:
    label: str
    cells: list[tuple[str, str]]
    """Each value and its interval."""
    kind: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headings: list[str]
    rows: list[TableRow]


def build_tables(results: Results) -> list[Table]:
    def label_rows(rows: Sequence[ResultRow], group: StudyGroup = StudyGroup.ALL) -> _LabelledScores:
        prefixes = {model: f"{model}: " for model in results.models if len(results.models) > 1}
        return [(prefixes.get(row.model or "", "") + row.name, row.scores[group], row.kind) for row in rows]

    every, controls = label_rows(results.rows), label_rows(results.controls)
    main = [row for row in every if row[2] != RowKind.RULE]
    pruned = [
        (label, scores, kind)
        for label, scores, kind in every
        if kind == RowKind.MODEL or (kind == RowKind.RULE and scores["tokens_saved"].value)
    ]
    differences = {group: label_rows(results.differences, group) for group in StudyGroup}
    paired = "Paired by study. An interval that contains 0 shows no difference."
    tables = [
        _build_table("Summary", "Shuffled films and the constant reports are image-blind controls.", main, _HEADLINE),
        _build_table("Differences", paired, differences[StudyGroup.ALL], _HEADLINE, sign="+"),
        _build_table("Differences on abnormal studies", paired, differences[StudyGroup.ABNORMAL], _HEADLINE, sign="+"),
        _build_table("Findings", "Over cardiomegaly, effusion, atelectasis, opacity and edema.", every, _FINDINGS),
        _build_table("Wording", "Findings and Impression together, against the reference.", every, _WORDING),
        _build_table("Normal studies", "", label_rows(results.rows, StudyGroup.NORMAL), ("specificity", *_WORDING)),
        _build_table("Abnormal studies", "", label_rows(results.rows, StudyGroup.ABNORMAL), ("f1", *_WORDING)),
        _build_table("Denials", f"False denials are over {', '.join(MAJOR_FINDINGS)}.", main, _DENIALS),
        _build_table("Sides and regions", "Each counts where the manifest gives a side or a box.", main, _LOCATION),
        *(_build_finding_table(results, model) for model in results.models),
        _build_table("Faults in the chosen draft", "", main, _TEXT_ERRORS + _STYLE_ERRORS),
        _build_table("Tokens", "For all K drafts of a study, against the same drafts unpruned.", pruned, _COST),
        _build_sweep_table("By K", results.k_sweep, "K = {0.k}", controls),
        _build_sweep_table("By margin and threshold", results.pruning_sweep, "{0.pruning_label}", controls),
    ]
    return [table for table in tables if table.rows]


def _build_sweep_table(
    title: str, curves: Mapping[str, Sequence[SweepPoint]], label: str, controls: _LabelledScores
) -> Table:
    rows = [(f"{name}, {label.format(point)}", point.scores, "") for name, curve in curves.items() for point in curve]
    return _build_table(title, "", [*rows, *controls] if rows else [], _SWEEP)


def _build_finding_table(results: Results, model: str) -> Table:
    rows = sorted((r for r in results.finding_rows if r.model == model), key=lambda r: (-r.positive_count, r.finding))
    scores = {(row.finding, row.kind): row.scores for row in rows}
    sources = {RowKind.MODEL: "Default", RowKind.SCREENER: "Screener", RowKind.CONTROL: "Shuffled"}
    names = ("recall", "precision", "specificity", "false_denial", *_LOCATION[1:])
    columns = [(kind, n) for kind in sources for n in names if any(r.kind is kind and n in r.scores for r in rows)]
    table_rows = [
        TableRow(
            f"{FINDINGS[finding].label} ({count})",
            [_format_cell(scores.get((finding, kind), {}), name) for kind, name in columns],
        )
        for finding, count in {row.finding: row.positive_count for row in rows}.items()
    ]
    headings = [f"{sources[kind]}: {METRIC_FORMATS[name][0].lower()}" for kind, name in columns]
    return Table(f"Each finding: {model}", "In parentheses, the number of positive studies.", headings, table_rows)


def _build_table(title: str, note: str, rows: _LabelledScores, metrics: Sequence[str], sign: str = "") -> Table:
    columns = [name for name in metrics if any(name in scores for _, scores, _ in rows)]
    table_rows = [
        TableRow(label, [_format_cell(scores, name, sign) for name in columns], kind)
        for label, scores, kind in rows
        if any(name in scores for name in columns)
    ]
    return Table(title, note, [METRIC_FORMATS[name][0] for name in columns], table_rows)


def _format_cell(scores: Scores, metric: str, sign: str = "") -> tuple[str, str]:
    if metric not in scores:
        return "", ""
    estimate, spec = scores[metric], sign + METRIC_FORMATS[metric][1]
    is_exact = estimate.low == estimate.high == estimate.value
    return f"{estimate.value:{spec}}", "" if is_exact else f"[{estimate.low:{spec}}, {estimate.high:{spec}}]"

"""Computes every metric as a ratio of sums over studies, scoring each distinct (draft, reference) pair once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU
from tqdm import tqdm

from sdr_core.corpus.corpus import Corpus
from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.evaluation.metrics.bertscore import compute_bert_scores, join_sentences
from sdr_core.evaluation.metrics.bootstrap import RatioArrays, RatioTerms
from sdr_core.evaluation.metrics.clinical import measure_draft, measure_findings
from sdr_core.evaluation.metrics.findings import count_detections
from sdr_core.evaluation.metrics.radeval import compute_radeval_terms
from sdr_core.evaluation.metrics.text_errors import count_text_errors
from sdr_core.evaluation.outcomes import Outcome, OutcomeGrid
from sdr_core.reports.report import Report
from sdr_core.reports.vocabulary import F1_FINDINGS
from sdr_core.scoring.distances import compute_distance_matrix
from sdr_core.settings import Cost, Metric

type _Pair = tuple[Report, Report]


class OutcomeScorer:
    """The drafts of `grids` get every text metric, and those of `sweep_grids` only BERTScore."""

    def __init__(
        self,
        studies: Sequence[ManifestStudy],
        grids: Iterable[OutcomeGrid],
        sweep_grids: Iterable[OutcomeGrid],
        corpus: Corpus,
        radeval: bool,
    ) -> None:
        self._studies = studies
        pairs = self._list_pairs(grids)
        all_pairs = list(dict.fromkeys(pairs + self._list_pairs(sweep_grids)))
        scores = compute_bert_scores(*zip(*all_pairs, strict=True)) if all_pairs else ()
        self._bert_terms = {pair: {"bertscore": (score, 1.0)} for pair, score in zip(all_pairs, scores, strict=True)}
        self._text_terms = _compute_text_terms(pairs, corpus)
        if radeval and pairs:
            drafts, references = ([join_sentences(report) for report in side] for side in zip(*pairs, strict=True))
            for pair, terms in zip(pairs, compute_radeval_terms(drafts, references), strict=True):
                self._text_terms[pair] |= terms

    def score_outcomes(self, grid: OutcomeGrid, all_metrics: bool = True) -> RatioArrays:
        def measure_outcome(outcome: Outcome, study: ManifestStudy) -> RatioTerms:
            terms = _count_known_detections(outcome, study, F1_FINDINGS)
            if outcome.report is not None:
                terms |= self._bert_terms.get((outcome.report, study.report), {})
            if outcome.report is not None and all_metrics:
                terms |= self._text_terms.get((outcome.report, study.report), {})
                terms |= count_text_errors(outcome.report) | measure_draft(outcome, study)
            if outcome.tokens is not None:
                terms["tokens"], terms["finished"] = (outcome.tokens, 1), (outcome.finished_count, 1)
                terms["choice"], terms["rejected"] = (outcome.finished_count >= 2, 1), outcome.rejected
                terms["pruned_by_distance"] = outcome.pruned_by_distance
                if outcome.unpruned_tokens is not None:
                    terms["same_winner"] = (outcome.is_unpruned_winner, 1)
                    terms["tokens_saved"] = (outcome.unpruned_tokens - outcome.tokens, outcome.unpruned_tokens)
            return terms

        return self._pool_seeds(grid, measure_outcome)

    def score_finding(self, grid: OutcomeGrid, finding: str) -> RatioArrays:
        def measure_outcome(outcome: Outcome, study: ManifestStudy) -> RatioTerms:
            terms = _count_known_detections(outcome, study, [finding])
            return terms if outcome.report is None else terms | measure_findings(outcome, study, [finding])

        return self._pool_seeds(grid, measure_outcome)

    def _pool_seeds(self, grid: OutcomeGrid, measure: Callable[[Outcome, ManifestStudy], RatioTerms]) -> RatioArrays:
        terms = [[measure(o, study) for o in seeds] for study, seeds in zip(self._studies, grid, strict=True)]
        return {name: np.array([[t[name] for t in seeds] for seeds in terms], float).sum(1) for name in terms[0][0]}

    def _list_pairs(self, grids: Iterable[OutcomeGrid]) -> list[_Pair]:
        pairs = (
            (outcome.report, study.report)
            for grid in grids
            for study, seeds in zip(self._studies, grid, strict=True)
            for outcome in seeds
            if outcome.report is not None and study.report.texts
        )
        return list(dict.fromkeys(pairs))


def _count_known_detections(outcome: Outcome, study: ManifestStudy, findings: Iterable[str]) -> RatioTerms:
    """Ignores findings whose label is unknown. A study with no known label adds 0 to every term."""
    known = [finding for finding in findings if study.get_label(finding) is not None]
    terms = count_detections(outcome.named, study.true_findings, known)
    return terms if known else dict.fromkeys(terms, (0, 0))


def _compute_text_terms(pairs: Sequence[_Pair], corpus: Corpus) -> dict[_Pair, RatioTerms]:
    bleu, rouge = BLEU(lowercase=True, effective_order=True), RougeScorer(["rougeL"])
    drafts_by_reference: dict[Report, list[Report]] = defaultdict(list)
    for draft, reference in pairs:
        drafts_by_reference[reference].append(draft)
    terms: dict[_Pair, RatioTerms] = {}
    for reference, drafts in tqdm(drafts_by_reference.items(), "Text metrics", leave=False, disable=None):
        distances = {cost: compute_distance_matrix(drafts, [reference], Metric.CHAMFER, cost, corpus) for cost in Cost}
        for index, draft in enumerate(drafts):
            draft_text, reference_text = join_sentences(draft), join_sentences(reference)
            terms[draft, reference] = {
                "bleu4": (bleu.sentence_score(draft_text, [reference_text]).score / 100, 1),
                "rouge_l": (rouge.score(reference_text, draft_text)["rougeL"].fmeasure, 1),
                **{f"similarity_{cost}": (1 - float(distances[cost][index, 0]), 1) for cost in Cost},
            }
    return terms

"""The field names of `results.json`."""

from collections.abc import Iterable, Mapping
from typing import Any

from sdr_core.evaluation.results import ResultRow, Results, Scores, SweepPoint


def serialize_results(results: Results) -> dict[str, Any]:
    return {
        "split": results.split,
        "studies": results.study_counts,
        "seeds": results.seed_count,
        "k": results.k,
        "corpus_reports": results.corpus_size,
        "seconds": _serialize_scores(results.run_seconds),
        "failures": [{"model": f.model, "place": f.location, "cause": f.cause} for f in results.failures],
        "lines": [_serialize_row(row) for row in results.rows],
        "differences": [_serialize_row(row) for row in results.differences],
        "detections": [
            {"kind": row.kind, "model": row.model, "finding": row.finding, "positives": row.positive_count}
            | {"scores": _serialize_scores(row.scores)}
            for row in results.finding_rows
        ],
        "by_k": _serialize_sweep(results.k_sweep),
        "by_threshold": _serialize_sweep(results.pruning_sweep),
    }


def _serialize_row(row: ResultRow) -> dict[str, Any]:
    scores = {group: _serialize_scores(group_scores) for group, group_scores in row.scores.items()}
    return {"kind": row.kind, "model": row.model, "name": row.name, "scores": scores}


def _serialize_sweep(curves: Mapping[str, Iterable[SweepPoint]]) -> dict[str, Any]:
    return {
        name: [
            {"k": p.k, "threshold": p.threshold, "margin": p.margin, "scores": _serialize_scores(p.scores)}
            for p in points
        ]
        for name, points in curves.items()
    }


def _serialize_scores(scores: Scores) -> dict[str, Any]:
    return {name: {"value": score.value, "low": score.low, "high": score.high} for name, score in scores.items()}

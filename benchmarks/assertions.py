"""Accuracy of the assertion reader against a manifest's MeSH codes, and its time per uncached sentence."""

import argparse
import time
from pathlib import Path

from sklearn.metrics import precision_recall_fscore_support

from sdr_core.datasets.manifest import read_manifest
from sdr_core.reports.assertions import list_named_findings, read_assertions
from sdr_core.reports.vocabulary import F1_FINDINGS, parse_mesh_findings

SCORED_FINDINGS = (*F1_FINDINGS, "pneumothorax", "nodule", "granuloma", "scarring", "fracture")


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks assertions")
    parser.add_argument("--manifest", type=Path, default=Path("../shared/data/openi/studies.csv"))
    parser.add_argument("--split", default="val")
    options = parser.parse_args(argv)
    studies = read_manifest(options.manifest, options.split)

    sentences = {text for study in studies for text in study.report.texts}
    read_assertions.cache_clear()
    start = time.process_time()
    for sentence in sentences:
        read_assertions(sentence)
    seconds = time.process_time() - start

    expected = [_to_indicators(parse_mesh_findings(study.mesh)) for study in studies]
    predicted = [_to_indicators(list_named_findings(study.report.texts)) for study in studies]
    precision, recall, f1, _ = precision_recall_fscore_support(expected, predicted, average="micro")
    *_, finding_f1, positives = precision_recall_fscore_support(expected, predicted, zero_division=0)
    return {
        "studies": len(studies),
        "precision": round(precision, 3),
        "recall": round(recall, 3),
        "micro_f1": round(f1, 3),
        "findings": {
            name: {"f1": round(float(score), 3), "positives": int(count)}
            for name, score, count in zip(SCORED_FINDINGS, finding_f1, positives, strict=True)
        },
        "ms_a_sentence": round(1000 * seconds / len(sentences), 3),
    }


def _to_indicators(findings: frozenset[str]) -> list[bool]:
    return [name in findings for name in SCORED_FINDINGS]

"""How often each rule keeps a finding that most drafts name, and how often it selects an outlier.

Real reports serve as drafts, their MeSH codes are the truth, and the corpus is the train split.
"""

import argparse
import random
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sdr_core.corpus.corpus import Corpus
from sdr_core.datasets.manifest import ManifestStudy, read_manifest
from sdr_core.evaluation.leakage import load_evaluation_corpus
from sdr_core.reports.vocabulary import F1_FINDINGS
from sdr_core.selection.candidate import Candidate
from sdr_core.selection.rules import select_candidate
from sdr_core.settings import Aggregate, Cost, Rule, Settings

FINDINGS = (*F1_FINDINGS, "pneumothorax", "nodule", "granuloma", "scarring", "fracture")
RULES = {
    "clinical": Settings(),
    **{f"corpus_{how}": Settings(rule=Rule.CORPUS, cost=Cost.COSINE, aggregate=how) for how in Aggregate},
    "consensus": Settings(rule=Rule.CONSENSUS, cost=Cost.COSINE),
    "consensus_clinical_cost": Settings(rule=Rule.CONSENSUS),
}

type Trial = list[tuple[ManifestStudy, bool]]
"""Eight drafts, and whether each has the finding."""


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks selection", description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="val")
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
    options = parser.parse_args(argv)

    studies = read_manifest(options.manifest, options.split)
    corpus = load_evaluation_corpus(options.manifest, studies)
    corpus.encode([text for study in studies for text in study.report.texts])
    normal, abnormal = [s for s in studies if s.is_normal], [s for s in studies if not s.is_normal]
    coded = {finding: [study for study in studies if finding in study.true_findings] for finding in FINDINGS}
    common = [finding for finding in FINDINGS if len(coded[finding]) >= 6]

    rng = random.Random(0)

    def sample_trial(positives: Sequence[ManifestStudy], count: int, negatives: Sequence[ManifestStudy]) -> Trial:
        drafts = [(s, True) for s in rng.sample(positives, count)] + [
            (s, False) for s in rng.sample(negatives, 8 - count)
        ]
        return rng.sample(drafts, len(drafts))

    targets = [common[number % len(common)] for number in range(options.trials)]
    trials = {
        "six_and_two_normal": [sample_trial(coded[f], 6, normal) for f in targets],
        "six_and_two_abnormal": [
            sample_trial(coded[f], 6, [s for s in abnormal if f not in s.true_findings]) for f in targets
        ],
        "one_and_seven_normal": [sample_trial(abnormal, 1, normal) for _ in targets],
    }
    figures = {name: _measure_rule(trials, corpus, RULES[name]) for name in options.rules}
    return {"split": options.split, "trials": options.trials, "findings": common, **figures}


def _measure_rule(trials: dict[str, list[Trial]], corpus: Corpus, settings: Settings) -> dict[str, float]:
    """For each kind of trial, the fraction in which the winner has the finding."""
    figures, seconds = {}, []
    for kind, samples in trials.items():
        kept = []
        for drafts in samples:
            start = time.perf_counter()
            winner = select_candidate([Candidate(study.report) for study, _ in drafts], corpus, settings).index
            seconds.append(time.perf_counter() - start)
            kept.append(drafts[winner][1])
        figures[kind] = round(float(np.mean(kept)), 3)
    return figures | {"median_ms": round(1000 * float(np.median(seconds)), 1)}

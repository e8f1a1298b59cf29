"""Score 8 drafts against 200,000 reports, beside exact batched matrix products with the cosine cost.

`ratio` is for the published settings (`knn`, cosine cost), and `default_ratio` for the default ones (`mean`, clinical
cost), which score a sample of the reports. `sample_agreement` compares that sample with the exact mean on Open-i.
"""

import argparse
import random
import resource
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.archive import PerturbingEncoder, generate_archive
from benchmarks.timing import summarize_seconds, time_interleaved
from sdr_core.corpus.corpus import Corpus
from sdr_core.corpus.default import load_default_corpus
from sdr_core.reports.claims import list_reported_findings
from sdr_core.reports.report import Report, Section
from sdr_core.scoring.distances import compute_distance_matrix
from sdr_core.scoring.encoder import get_default_encoder
from sdr_core.settings import Aggregate, Cost, Settings

DEFAULT, PUBLISHED = Settings(), Settings(cost=Cost.COSINE, aggregate=Aggregate.KNN)
TIE_TOLERANCE = 1e-5


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks corpus", description=__doc__)
    parser.add_argument("--reports", type=int, default=200_000)
    parser.add_argument("--studies", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1, help="samples the drafts")
    options = parser.parse_args(argv)
    # On Linux a child's peak memory starts at its parent's, so the worker is started while this process is small.
    pool = ProcessPoolExecutor(1, get_context("spawn"))
    pool.submit(int).result()
    # Imported late, since the subprocess imports this module and must not load a language model's libraries.
    from benchmarks.baseline import ExactScorer

    # Every tenth Open-i report is a draft, and is excluded from the archive. Neither side is timed on embedding.
    openi, rng = load_default_corpus(), random.Random(options.seed)
    reports = {report_id: openi.get_report(report_id) for report_id in openi.report_ids}
    sources = {report_id: report for report_id, report in reports.items() if not report_id.endswith("0")}
    drafts = [r for report_id, r in reports.items() if report_id.endswith("0") and r.findings and r.impression]
    warm_up, *studies = (rng.sample(drafts, DEFAULT.k) for _ in range(options.studies + 1))

    archive, originals = generate_archive(list(sources.values()), options.reports)
    with tempfile.TemporaryDirectory() as name, pool:
        Corpus.build(archive, "benchmark", PerturbingEncoder(openi, originals)).save(Path(name))
        peak_gigabytes = pool.submit(_measure_peak_gigabytes, Path(name), studies).result()
        corpus = Corpus.open(Path(name), openi)
        baseline, exact, approximate = ExactScorer(corpus), [], []
        functions = {
            "baseline": lambda study: exact.append(baseline.distances(study, corpus.encode)),
            "knn_cosine": lambda study: approximate.append(corpus.compute_distances(study, PUBLISHED)),
            "mean_clinical": lambda study: corpus.compute_distances(study, DEFAULT),
        }
        seconds = time_interleaved(functions, studies, warm_up)
    medians = {name: float(np.median(times)) for name, times in seconds.items()}
    return {
        "ratio": round(medians["baseline"] / medians["knn_cosine"], 1),
        "default_ratio": round(medians["baseline"] / medians["mean_clinical"], 1),
        **{name: summarize_seconds(times) for name, times in seconds.items()},
        "knn_agreement": _measure_agreement(np.array(exact[1:]), np.array(approximate[1:])),
        "sample_agreement": _measure_sample_agreement(Corpus.build(sources, "sources", openi), drafts, rng),
        "peak_gb": round(peak_gigabytes, 2),
        "studies": len(studies),
        "reports": len(corpus.report_ids),
        "distinct_sentences": len({text for section in Section for text in corpus.list_sentences(section)}),
    }


def _measure_sample_agreement(corpus: Corpus, drafts: Sequence[Report], rng: random.Random) -> dict[str, object]:
    """On 1,000 sets of any drafts, and of drafts without a finding, whose distances are much closer together."""
    reports = [corpus.get_report(report_id) for report_id in corpus.report_ids]
    exact = compute_distance_matrix(drafts, reports, DEFAULT.metric, DEFAULT.cost, corpus).mean(axis=1)
    sampled = corpus.compute_distances(drafts, DEFAULT)
    normal = [index for index, draft in enumerate(drafts) if not list_reported_findings(draft)]
    pools = {"any_drafts": range(len(drafts)), "normal_drafts": normal}
    sets = {name: np.array([rng.sample(pool, DEFAULT.k) for _ in range(1000)]) for name, pool in pools.items()}
    return {name: _measure_agreement(exact[indexes], sampled[indexes]) for name, indexes in sets.items()}


def _measure_agreement(exact: np.ndarray, approximate: np.ndarray) -> dict[str, float]:
    """Both are `[studies, drafts]`. The regret is the exact distance of the selected draft minus the lowest."""
    regrets = exact[np.arange(len(exact)), approximate.argmin(axis=1)] - exact.min(axis=1)
    return {
        "same_winner": float(np.mean(regrets < TIE_TOLERANCE)),
        "mean_regret": round(float(regrets.mean()), 5),
        "mean_distance_error": round(float(np.abs(exact - approximate).mean()), 5),
    }


def _measure_peak_gigabytes(directory: Path, studies: list[list[Report]]) -> float:
    """Of a new process that loads the sentence encoder, opens the corpus and scores `studies`."""
    get_default_encoder().load()
    corpus = Corpus.open(directory, load_default_corpus())
    for study in studies:
        corpus.compute_distances(study, PUBLISHED)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9

"""Image-blind controls, and the oracle, which selects a draft by the reference."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sdr_core.corpus.corpus import Corpus
from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.evaluation.outcomes import Outcome
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.report import Report
from sdr_core.reports.vocabulary import F1_FINDINGS
from sdr_core.scoring.distances import compute_distance_matrix
from sdr_core.settings import Aggregate, Cost, Metric, Settings

CONSTANT_ABNORMAL = Report(
    (
        "The heart is enlarged.",
        "There is pulmonary edema.",
        "There are bibasilar opacities and atelectasis.",
        "There are small pleural effusions.",
        "No pneumothorax.",
    ),
    ("Cardiomegaly with pulmonary edema, pleural effusions and basilar atelectasis.",),
)
_FALLBACK_NORMAL = Report(
    ("The heart is normal in size.", "The lungs are clear.", "There is no pleural effusion or pneumothorax."),
    ("No acute cardiopulmonary abnormality.",),
)
_MAX_NORMAL_CANDIDATES = 100


def select_constant_normal(corpus: Corpus) -> Report:
    """Of the most frequent normal reports, the nearest to the corpus, so that the control is strong on any dataset."""
    counts = Counter(map(corpus.get_report, corpus.report_ids))
    frequent = [r for r, _ in counts.most_common(10 * _MAX_NORMAL_CANDIDATES) if r.findings and r.impression]
    normal = [_FALLBACK_NORMAL, *(r for r in frequent if not list_named_findings(r.texts))][:_MAX_NORMAL_CANDIDATES]
    return normal[np.argmin(corpus.compute_distances(normal, Settings(cost=Cost.COSINE, aggregate=Aggregate.MEAN)))]


def sample_derangement(count: int, seed: int) -> list[int]:
    """A permutation of `range(count)` with no fixed point. `count` must be at least 2."""
    cycle = np.random.default_rng(seed).permutation(count)
    return np.roll(cycle, 1)[np.argsort(cycle)].tolist()


def select_oracle(reports: Sequence[Report], study: ManifestStudy, corpus: Corpus) -> Outcome:
    """The draft with the fewest wrong or missed findings, and among those the nearest to the reference."""
    distances = np.zeros(len(reports))
    if study.report.texts:
        distances = compute_distance_matrix(reports, [study.report], Metric.CHAMFER, Cost.COSINE, corpus)[:, 0]
    errors = [
        len((list_named_findings(report.texts) ^ study.true_findings).intersection(F1_FINDINGS)) for report in reports
    ]
    return Outcome.from_report(reports[int(np.lexsort((distances, np.array(errors)))[0])])

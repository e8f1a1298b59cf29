"""The corpus of an evaluation, which must not hold the reports that drafts are scored against."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sdr_core.corpus.corpus import Corpus
from sdr_core.corpus.default import load_cached_corpus, load_default_corpus
from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.datasets.reports import read_reports
from sdr_core.errors import InputError
from sdr_core.reports.report import Report

_MAX_CHANCE_OVERLAP = 0.1
"""The share of a split's unique abnormal reports that another split may also hold. In Open-i it is 1 to 2%."""


def load_evaluation_corpus(manifest: Path, studies: Sequence[ManifestStudy], directory: Path | None = None) -> Corpus:
    """The corpus in `directory`, or else the manifest's train split. Without references, the default corpus."""
    if not studies[0].report.texts:
        return Corpus.open(directory) if directory else load_default_corpus()
    corpus = Corpus.open(directory) if directory else _load_train_corpus(manifest)
    check_no_leakage(corpus, studies)
    return corpus


def check_no_leakage(corpus: Corpus, studies: Sequence[ManifestStudy]) -> None:
    """Normal reports repeat across splits, so equal text is a leak only with an equal id, or for many studies."""
    corpus_texts = {report_id: _normalize_sentences(corpus.get_report(report_id)) for report_id in corpus.report_ids}
    texts = set(corpus_texts.values())
    references = [_normalize_sentences(study.report) for study in studies]
    counts = Counter(references)
    pairs = list(zip(studies, references, strict=True))
    is_shared = [text in texts for study, text in pairs if counts[text] == 1 and not study.is_normal]
    if (
        any(corpus_texts.get(study.study_id) == text for study, text in pairs)
        or sum(is_shared) > max(1, _MAX_CHANCE_OVERLAP * len(is_shared))
        or texts.issuperset(references)
    ):
        raise InputError(
            f"The corpus {corpus.name} holds reports of the {studies[0].split} split, which would inflate every "
            "metric: use a corpus of the train split alone."
        )


def _normalize_sentences(report: Report) -> frozenset[str]:
    return frozenset(re.sub(r"\W+", " ", text.casefold()).strip() for text in report.texts)


def _load_train_corpus(manifest: Path) -> Corpus:
    reports = read_reports([manifest], Split.TRAIN)
    key = hashlib.sha256(repr(reports).encode()).hexdigest()[:16]
    return load_cached_corpus(f"train-corpus-{key}", "train", lambda: reports)

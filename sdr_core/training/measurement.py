"""`sdr train measure`: per-finding detection counts of a checkpoint's selected drafts, stored in its metadata."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.checkpoint import Checkpoint, Detection
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.settings import Settings
from sdr_core.training.studies import read_manifests


def measure_detection(checkpoint: Checkpoint, paths: Sequence[Path], corpus: Path | None) -> dict[str, Detection]:
    """Drafts the val films with the default settings. A manifest counts only for the findings that it labels."""
    assert checkpoint.directory
    studies, labelled = [], []
    for manifest in read_manifests(paths):
        studies += (val_studies := [study for study in manifest if study.split is Split.VAL])
        labelled += [frozenset().union(*(study.true_findings for study in manifest))] * len(val_studies)
    if not studies:
        raise InputError("The manifests have no val study.")
    drafter = Drafter.load(checkpoint.directory, corpus=corpus)

    def draft_findings(seed: int, study: ManifestStudy) -> frozenset[str]:
        winner = Run.of(drafter.draft(load_radiograph(study.frontal), Settings(seed=seed), override=True)).winner
        return list_named_findings(winner.report.texts if winner else ())

    with ThreadPoolExecutor(8) as pool:
        drafted = tqdm(pool.map(draft_findings, range(len(studies)), studies), "Drafting val", len(studies))
        rows = list(zip(studies, drafted, labelled, strict=True))
    detection = {}
    for finding in FINDINGS:
        cases = [(finding in study.true_findings, finding in named) for study, named, known in rows if finding in known]
        hits, misses, false_reports = (cases.count(case) for case in ((True, True), (True, False), (False, True)))
        if hits or misses or false_reports:
            detection[finding] = Detection(hits + misses, hits + false_reports, hits)
    replace(checkpoint.metadata, detection=detection).write(checkpoint.directory)
    return detection

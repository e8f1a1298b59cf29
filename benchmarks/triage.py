"""The share of each finding's films that the triage order puts in the first third of the worklist."""

import argparse
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sdr_app.services.triage import TriageService
from sdr_app.store.store import Store
from sdr_app.store.worklist import WorklistQuery
from sdr_core.datasets.manifest import ManifestStudy, read_manifest
from sdr_core.imaging.loading import read_radiograph
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.modeling.screener import Screener

MEASURED_FINDINGS = ("pneumothorax", "mass", "effusion", "consolidation", "edema")


def measure_order(studies: Sequence[ManifestStudy], screener: Screener | None) -> dict:
    """Import the films into a new store, and screen them with the service. Import order is the control."""
    with tempfile.TemporaryDirectory() as directory, closing(Store(Path(directory))) as store:
        labels = {}
        for study in studies:
            data = study.frontal.read_bytes()
            labels[store.studies.add(data, "film", read_radiograph(data), None, "benchmark").id] = study.true_findings
        service = TriageService(store, lambda: screener, is_busy=lambda: False)
        while service.process_batch():
            pass
        items = store.worklist.get_page(WorklistQuery("benchmark"), limit=len(labels)).items
    orders = {"triage": [item.study.id for item in items], "import_order": list(labels)}
    results: dict = {
        "films": len(items),
        "suspected_critical": sum(bool(item.triage and item.triage.is_critical) for item in items),
        "not_screened": sum(item.triage is None for item in items),
    }
    for finding in MEASURED_FINDINGS:
        if positives := {study_id for study_id, findings in labels.items() if finding in findings}:
            shares = {name: len(positives & {*ids[: len(ids) // 3]}) / len(positives) for name, ids in orders.items()}
            results[finding] = {"positives": len(positives), **{name: round(x, 3) for name, x in shares.items()}}
    return results


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks triage", description=__doc__)
    parser.add_argument("--manifest", type=Path, default=Path("../shared/data/nih/labels.csv"))
    parser.add_argument("--split", default="val")
    parser.add_argument("--model", help="a checkpoint with a screener (default: the served checkpoint)")
    options = parser.parse_args(argv)
    return measure_order(read_manifest(options.manifest, options.split), Checkpoint.open(options.model).screener)

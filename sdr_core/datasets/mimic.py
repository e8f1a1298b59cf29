"""MIMIC-CXR and MIMIC-CXR-JPG, in their PhysioNet layout and official split."""

from collections import defaultdict
from collections.abc import Iterator

from sdr_core.datasets.importing import DatasetDirectory, DatasetRecord, read_dataset_rows
from sdr_core.datasets.manifest import SPLITS_BY_NAME
from sdr_core.errors import InputError
from sdr_core.tables import read_text


def read_records(download: DatasetDirectory) -> Iterator[DatasetRecord]:
    splits, metadata = (
        download.require_path(f"mimic-cxr-2.0.0-{name}.csv.gz", f"mimic-cxr-2.0.0-{name}.csv")
        for name in ("split", "metadata")
    )
    views = dict(read_dataset_rows(metadata, "dicom_id", "ViewPosition"))
    studies = defaultdict(list)
    for patient, study, split, film in read_dataset_rows(splits, "subject_id", "study_id", "split", "dicom_id"):
        if split not in SPLITS_BY_NAME:
            raise InputError(f"{splits.name} names the split {split[:40]!r}, which MIMIC-CXR does not have.")
        studies[patient, study, SPLITS_BY_NAME[split]].append(film)
    for (patient, study, split), films in studies.items():
        stem = f"files/p{patient[:2]}/p{patient}/s{study}"
        report = download.find_path(f"{stem}.txt")
        found = [
            (views.get(film, ""), download.find_path(f"{stem}/{film}.jpg", f"{stem}/{film}.dcm")) for film in films
        ]
        yield DatasetRecord(f"s{study}", f"p{patient}", split, found, read_text(report) if report else "")

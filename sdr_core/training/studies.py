"""The studies that a run trains on, validated before it starts."""

from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from sdr_core.datasets.manifest import ManifestStudy, Split, read_manifest
from sdr_core.errors import InputError
from sdr_core.imaging.loading import read_file, read_header

type Manifests = Sequence[Sequence[ManifestStudy]]


def read_manifests(paths: Sequence[Path]) -> Manifests:
    """The train and val studies of each manifest. Training never reads the test split."""
    manifests = []
    splits: dict[Path, Split] = {}
    for path in paths:
        studies = read_manifest(path)
        for study in tqdm(studies, f"Checking {path.name}", delay=2):
            try:
                if splits.setdefault(study.frontal.resolve(), study.split) is not study.split:
                    raise InputError("An earlier manifest has this film in another split.")
                read_header(read_file(study.frontal))
            except InputError as error:
                raise InputError(f"{path.name}, {study.location}: {error}") from None
        manifests.append([study for study in studies if study.split is not Split.TEST])
    return manifests


def list_reported_studies(manifests: Manifests, split: Split) -> list[ManifestStudy]:
    """The studies of a split that have both sections."""
    studies = [s for m in manifests for s in m if s.split is split and s.report.findings and s.report.impression]
    if not studies:
        raise InputError(f"The manifests have no {split} study with both Findings and Impression.")
    return studies

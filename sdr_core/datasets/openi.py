"""Open-i, the Indiana University collection, in NLM's layout and R2Gen's split."""

from collections.abc import Iterator
from pathlib import Path

from sdr_core.datasets.importing import DatasetDirectory, DatasetRecord, read_dataset_json
from sdr_core.datasets.manifest import Split
from sdr_core.errors import InputError
from sdr_core.imaging.gate import is_frontal_chest
from sdr_core.imaging.loading import load_radiograph
from sdr_core.reports.openi import parse_openi_record


def read_records(download: DatasetDirectory) -> Iterator[DatasetRecord]:
    splits = _read_splits(download.require_path("annotation.json"))
    for path in sorted(download.require_path("ecgen-radiology").glob("*.xml")):
        record = parse_openi_record(path)
        names = record.image_ids
        films = filter(None, (download.find_path(f"{name}.png", f"NLMCXR_png/{name}.png") for name in names))
        # The XML names no views, and the collection's DICOM headers call many laterals PA, so the pixels decide.
        frontal = next((film for film in films if is_frontal_chest(load_radiograph(film))), None)
        split = splits.get(record.study_id, Split.TRAIN)
        yield DatasetRecord(record.study_id, "", split, [("PA", frontal)], str(record.report), record.mesh)


def _read_splits(path: Path) -> dict[str, Split]:
    """NLM publishes no split, so papers use R2Gen's. Its ids look like CXR12_IM-0133."""
    listed = read_dataset_json(path)
    try:
        return {study["id"].partition("_")[0]: split for split in Split for study in listed[split]}
    except KeyError, TypeError, AttributeError:
        raise InputError(f"{path.name} does not list train, val and test ids as R2Gen's does.") from None

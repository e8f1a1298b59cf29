"""ReXGradient-160K, in its Hugging Face layout and official split."""

from collections.abc import Iterator

from sdr_core.datasets.importing import DatasetDirectory, DatasetRecord, read_dataset_json
from sdr_core.datasets.manifest import SPLITS_BY_NAME
from sdr_core.errors import InputError
from sdr_core.reports.report import Report


def read_records(download: DatasetDirectory) -> Iterator[DatasetRecord]:
    for name in ("train", "valid", "test"):
        # The plain *_metadata.json files leave most view positions empty.
        path = download.require_path(f"metadata/{name}_metadata_view_position.json")
        try:
            for study_id, study in read_dataset_json(path).items():
                films = [
                    (view or "", download.find_path(film.removeprefix("../")))
                    for view, film in zip(study["ImageViewPosition"], study["ImagePath"], strict=False)
                ]
                findings, impression = (
                    (text,) if isinstance(text, str) else () for text in (study["Findings"], study["Impression"])
                )
                text = str(Report(findings, impression))
                yield DatasetRecord(study_id, str(study["PatientID"]), SPLITS_BY_NAME[name], films, text)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path.name} is not laid out as ReXGradient-160K publishes it ({error!r}).") from None

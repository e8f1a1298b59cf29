"""Generates the files of an export."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import IO
from zipfile import ZipFile

from sdr_app.exports.fhir import build_diagnostic_report
from sdr_app.exports.formats import ExportFormat
from sdr_app.exports.pairs import generate_pair_files
from sdr_app.exports.research import encode_csv, encode_json_lines, generate_records
from sdr_app.exports.sr import build_structured_report, can_reference, encode_dataset
from sdr_app.store.audit import Action
from sdr_app.store.readings import StudyRecord
from sdr_app.store.reviews import Review
from sdr_app.store.runs import StoredRun
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredStudy
from sdr_core.errors import InputError

_EMPTY_MESSAGES = {
    ExportFormat.PAIRS: (
        "There are no preference pairs: no reader has preferred one text to another, except among the paraphrases of "
        "an experiment, which are omitted by default."
    ),
    ExportFormat.SR: "There is no review of a DICOM film to export.",
}


@dataclass(frozen=True)
class ExportOptions:
    experiment: str | None = None
    """The name of the only experiment to export. Reviews belong to none."""
    earlier_revisions: bool = False
    include_paraphrases: bool = False
    """Keep an experiment's preference pairs whose two texts report the same abnormalities."""


def generate_export_files(
    store: Store, kind: ExportFormat, actor: str, options: ExportOptions, *, allow_empty: bool = True
) -> Iterator[tuple[str, bytes]]:
    """Each file's relative path and bytes."""
    if options.earlier_revisions and kind not in (ExportFormat.CSV, ExportFormat.JSONL):
        raise InputError("Earlier revisions can be exported only as CSV or JSONL.")
    if options.experiment is not None and kind in (ExportFormat.SR, ExportFormat.FHIR):
        raise InputError(f"The format {kind} holds reviews, which belong to no experiment.")
    experiment = None if options.experiment is None else store.experiments.get(options.experiment)
    records = store.readings.iterate_records(earlier_revisions=options.earlier_revisions, experiment=experiment)
    files = _generate_files(store, kind, records, options)
    first = next(files, None)
    if first is None:
        raise InputError(_EMPTY_MESSAGES[kind])
    if not allow_empty and first[1] in (b"", encode_csv([])):
        raise InputError("There are no records to export, so the existing output file was left unchanged.")
    store.audit.record(actor, Action.EXPORTED, kind)
    yield first
    yield from files


def write_export(
    store: Store, kind: ExportFormat, file: IO[bytes], actor: str, options: ExportOptions | None = None
) -> None:
    """Write the download that `kind.file_name` names."""
    files = generate_export_files(store, kind, actor, options or ExportOptions())
    if not kind.several_files:
        file.writelines(data for _, data in files)
        return
    with ZipFile(file, "w") as archive:
        for name, data in files:
            archive.writestr(name, data)


def _generate_files(
    store: Store, kind: ExportFormat, records: Iterable[StudyRecord], options: ExportOptions
) -> Iterator[tuple[str, bytes]]:
    match kind:
        case ExportFormat.CSV | ExportFormat.JSONL:
            encode = encode_csv if kind is ExportFormat.CSV else encode_json_lines
            yield kind.file_name, encode(generate_records(records, store.studies))
        case ExportFormat.PAIRS:
            yield from generate_pair_files(records, store.studies, options.include_paraphrases)
        case ExportFormat.FHIR:
            yield kind.file_name, encode_json_lines(starmap(build_diagnostic_report, _iterate_reviews(records)))
        case ExportFormat.SR:
            for study, review, run in _iterate_reviews(records):
                if can_reference(study.get_film(review.film_id).header):
                    report = build_structured_report(study, review, run)
                    yield f"{report.SOPInstanceUID}.dcm", encode_dataset(report)


def _iterate_reviews(records: Iterable[StudyRecord]) -> Iterator[tuple[StoredStudy, Review, StoredRun | None]]:
    return ((record.study, review, record.get_run(review)) for record in records for review in record.reviews)

"""Reading of a user's reports from tables and text files, as input for a corpus."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sdr_core.datasets.manifest import join_sections, parse_row_report, parse_split
from sdr_core.errors import InputError
from sdr_core.reports.report import Report, Section
from sdr_core.tables import Row, is_table, read_table, read_text

_ID_COLUMNS = ("report_id", "study_id", "id")
_TEXT_COLUMNS = ("report", "report_text", "text")
_COLUMNS = (*Section, *_TEXT_COLUMNS, *_ID_COLUMNS, "split")
_IDENTIFIER_COLUMNS = ("name", "patient", "patient_name", "patient_id", "mrn", "accession", "accession_number")
_SECTION_LINE = re.compile(r"^[ *#]*(findings|impression)\b", re.I | re.M)


def read_reports(sources: Sequence[Path], split: str | None = None, file_names: bool = False) -> dict[str, Report]:
    """The reports by id, including empty ones.

    The id is displayed beside every match, and a file name often identifies the patient. A report with no id column
    therefore gets a sequence number, unless `file_names` is true.
    """
    reports: dict[str, Report] = {}
    first_rows: dict[str, Row] = {}
    for source in sources:
        is_text = source.is_dir() or source.suffix.lower() == ".txt"
        for row in _read_text_rows(source, split, file_names) if is_text else _read_table_rows(source, split):
            report_id = next((row[name] for name in _ID_COLUMNS if row[name]), f"report-{len(reports) + 1}")
            if (earlier := first_rows.setdefault(report_id, row)) is not row:
                raise row.build_error(f"the same id is in {earlier.file}, {earlier.location}")
            has_sections = any(row[section] for section in Section)
            text = join_sections(row) if has_sections else next((row[name] for name in _TEXT_COLUMNS if row[name]), "")
            reports[report_id] = parse_row_report(row, text)
    if not any(report.texts for report in reports.values()):
        raise InputError(f"No report{f' of the {split} split' if split else ''} was found in {sources[0].name}.")
    return reports


def _read_table_rows(path: Path, split: str | None) -> list[Row]:
    table = read_table(path, _COLUMNS)
    if table.columns.isdisjoint(_TEXT_COLUMNS):
        if table.columns.isdisjoint(Section):
            raise InputError(f"{path.name} needs columns named findings and impression, or one named report or text.")
        table.require_columns(*Section)
    if split:
        table.require_columns("split")
    return [row for row in table.rows if not split or parse_split(row) == split]


def _read_text_rows(source: Path, split: str | None, file_names: bool) -> Iterator[Row]:
    directory = source if source.is_dir() else source.parent
    for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
        if path.suffix.lower() != ".txt" or path.name.startswith("._") or path.is_dir():
            continue
        text = read_text(path)
        if "\0" in text:
            raise InputError(f"{path.name} contains NUL characters, so it is not text: save it as UTF-8.")
        if _is_report_table(text):
            yield from _read_table_rows(path, split)
        elif split:
            raise InputError(f"{path.name} is not a table, so it has no {split} split.")
        else:
            name = path.relative_to(directory)
            report_id = name.with_suffix("").as_posix() if file_names else ""
            yield Row(directory.name, str(name), {"text": text, "id": report_id})


def _is_report_table(text: str) -> bool:
    """Spreadsheets save tables as `.txt`. Read as one report, a table would put its other columns in the corpus."""
    if is_table(text, (*Section, *_TEXT_COLUMNS)):
        return True
    # Without a report column, a table of identifiers may be just the letterhead of one report.
    return is_table(text, _IDENTIFIER_COLUMNS) and not _SECTION_LINE.search(text)

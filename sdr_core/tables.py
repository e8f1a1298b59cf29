"""The reader of all user tables: CSV, TSV and JSON Lines, tolerant of how spreadsheets save them."""

import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from sdr_core import limits
from sdr_core.errors import InputError

ITEM_BREAK = "\n\n"
"""Separates the items of a cell. After a single line break, the parser would join "No edema" and "effusion"."""
_SEPARATORS = ",;\t|"
_PROSE = re.compile(r":|\b(?:is|are)\b|^(?i:no) [a-z]|\w{5}\.\s*$")
"""Marks a cell as a label or a sentence of a report, and so not as the name of a column."""
_NO_SEPARATOR = "\x1f"
_MAX_HEADER_ROW = 50
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""The encodings that editors and Excel use for English. Detection among all code pages is unreliable."""


@dataclass(frozen=True)
class Row:
    file: str
    location: str
    """For messages: `row 7`, with the line number too if it differs."""
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def build_error(self, cause: str) -> InputError:
        return InputError(f"{self.file}, {self.location}: {cause}.")


@dataclass(frozen=True)
class Table:
    file: str
    columns: frozenset[str]
    rows: tuple[Row, ...]

    def require_columns(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.columns]:
            raise InputError(f"{self.file} has no column named {' or '.join(missing)}.")


def read_text(path: Path, limit: int = limits.TABLE_BYTES) -> str:
    """The text of a Unicode or Windows-1252 file of at most `limit` bytes, with `\\n` for each line ending."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path.name} is larger than the limit of {limit:,} bytes.")
        # The 1-byte sample and the threshold disable the mess ratio, which can rank cp1252 above valid UTF-8
        # and rejects text with many placeholders.
        decoded = from_bytes(
            path.read_bytes(),
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        ).best()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if decoded is None:
        raise InputError(f"{path.name} is not Unicode or Windows-1252 text: save it as UTF-8 text or CSV UTF-8.")
    return re.sub(r"\r\n?", "\n", str(decoded))


def read_table(path: Path, columns: Collection[str]) -> Table:
    """Read those of `columns` that the file has, whatever the case, spacing and punctuation of their names.

    Cells are stripped, and a JSON list is joined by `ITEM_BREAK`. Other columns and empty rows are left out.
    """
    text = read_text(path)
    names = {_normalize_name(column): column for column in columns}
    is_json = "json" in path.suffix.lower() or re.match(r"\s*\{", text)
    read = _read_json_rows if is_json else _read_delimited_rows
    rows = tuple(row for row in read(path.name, text, names) if any(row.cells.values()))
    if not rows:
        raise InputError(f"{path.name} has no rows with any of the columns {', '.join(columns)}.")
    return Table(path.name, frozenset(column for row in rows for column in row.cells), rows)


def is_table(text: str, columns: Collection[str]) -> bool:
    """Whether `text` is JSON Lines, or rows of cells under a header. Use it where the file's suffix does not say.

    The header must name one of `columns`, except in a tab-delimited file of three or more columns.

    >>> is_table("Name\\tText\\nDoe\\tClear.", ["text"]), is_table("Text:\\tClear.\\nName:\\tDoe", ["text"])
    (True, False)
    """
    if re.match(r'\s*\{\s*"', text):
        return True
    sample = text[: csv.field_size_limit()]
    names = {_normalize_name(column): column for column in columns}
    separator, header_index, header = _find_header(sample, names)
    has_known_column = not names.keys().isdisjoint(map(_normalize_name, header))
    if len(header) > 1 and has_known_column and not any(map(_PROSE.search, header)):
        records = filter(any, islice(_read_records(sample, separator), header_index + 1, None))
        return len(next(records, header)) > 1
    widths = [len(record) for record in _read_records(sample, "\t") if any(record)]
    # The last record of `sample` may be truncated.
    widths = widths if sample == text else widths[:-1]
    return len(widths) > 1 and len(set(widths)) == 1 and widths[0] > 2 and ":\t" not in sample


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _read_json_rows(file: str, text: str, names: Mapping[str, str]) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        cells: dict[str, str] = {}
        row = Row(file, f"line {number}", cells)
        try:
            fields = json.loads(line)
        except ValueError, RecursionError:
            fields = None
        if not isinstance(fields, dict):
            raise row.build_error("this is not one whole JSON object, as each line of JSON Lines must be")
        for name, value in fields.items():
            if column := names.get(_normalize_name(name)):
                items = value if isinstance(value, list) else [value]
                if any(isinstance(item, dict | list) for item in items):
                    raise row.build_error(f"{column} must be text or a list of texts")
                cells[column] = ITEM_BREAK.join(str(item).strip() for item in items if item is not None)
        yield row


def _read_delimited_rows(file: str, text: str, names: Mapping[str, str]) -> Iterator[Row]:
    separator, header_index, header = _find_header(text, names)
    columns = [names.get(_normalize_name(name)) for name in header]
    if not any(columns):
        return
    for column in names.values():
        if columns.count(column) > 1:
            raise InputError(f"{file} has two columns named {column}.")
    # Spreadsheets do not quote the commas in a single-column table.
    delimiter = separator if len(header) > 1 else _NO_SEPARATOR
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    # A spreadsheet does not show a first line of `sep=;`.
    has_hidden_row = bool(re.match(r'"?sep=', text, re.IGNORECASE))
    row = Row(file, "row 1", {})
    try:
        for number, record in enumerate(reader, start=1):
            if number > header_index + 1 and record != header:
                if any(cell.strip() for cell in record[len(header) :]):
                    raise row.build_error(f"it has more cells than the header; quote any text that holds {separator!r}")
                cells = record + [""] * (len(header) - len(record))
                yield Row(file, row.location, {c: cell.strip() for c, cell in zip(columns, cells, strict=False) if c})
            next_row, line = number + 1 - has_hidden_row, reader.line_num + 1
            row = Row(file, f"row {next_row}" if next_row == line else f"row {next_row} (line {line})", {})
    except csv.Error as error:
        raise row.build_error(f"a quotation mark is unclosed or misplaced, or a cell is too long ({error})") from None


def _find_header(text: str, names: Mapping[str, str]) -> tuple[str, int, list[str]]:
    """The separator, the header's row index, and the header: the first row that has the most of `names`."""
    sample = text[: csv.field_size_limit()]
    rows = [
        (separator, index, record)
        for separator in _SEPARATORS
        for index, record in enumerate(islice(_read_records(sample, separator), _MAX_HEADER_ROW))
    ]
    return max(
        rows,
        key=lambda row: (len(names.keys() & map(_normalize_name, row[2])), -row[1], len(row[2])),
        default=(",", 0, []),
    )


def _read_records(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)

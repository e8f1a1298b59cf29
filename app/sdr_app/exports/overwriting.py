"""Which existing files an export may replace: an empty file, or an earlier export of the same format."""

import re
from pathlib import Path

from sdr_app.exports.formats import ExportFormat
from sdr_core.errors import InputError

_PREFIX_BYTES = 2**16
_SIGNATURES = {
    ExportFormat.CSV: rb'\xef\xbb\xbf"kind","study","study_number",',
    ExportFormat.JSONL: rb'\{"study": "\w+", "study_number": ',
    ExportFormat.PAIRS: rb'\{"image": "images/\w+\.png", "chosen": ',
    ExportFormat.FHIR: rb'\{"resourceType": "DiagnosticReport", .* in SDR, a research tool',
}


def check_replaceable(path: Path, kind: ExportFormat) -> bool:
    """Raise `InputError` unless an export of `kind` may replace the file. Return whether it holds any record."""
    try:
        with path.open("rb") as file:
            prefix = file.read(_PREFIX_BYTES)
    except OSError as error:
        raise InputError(f"{path} exists and cannot be read: {error.strerror}.") from None
    if prefix and not re.match(_SIGNATURES[kind], prefix):
        raise InputError(f"{path} exists and is not an SDR {kind} export; remove it, or pass another path to -o.")
    return len(prefix.splitlines()) > (1 if kind is ExportFormat.CSV else 0)

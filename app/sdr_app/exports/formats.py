"""The export formats. This module imports no heavy library, since the command line imports it."""

from enum import StrEnum


class ExportFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PAIRS = "pairs"
    SR = "sr"
    FHIR = "fhir"

    @property
    def several_files(self) -> bool:
        return self in (ExportFormat.PAIRS, ExportFormat.SR)

    @property
    def file_name(self) -> str:
        """The download's file name. A format with several files is a zip archive."""
        return {"csv": "sdr.csv", "jsonl": "sdr.jsonl", "fhir": "sdr-fhir.ndjson"}.get(self, f"sdr-{self}.zip")

    @property
    def media_type(self) -> str:
        types = {"csv": "text/csv", "jsonl": "application/x-ndjson", "fhir": "application/fhir+ndjson"}
        return types.get(self, "application/zip")

    @property
    def caution(self) -> str | None:
        """The privacy warning to display with this export."""
        if self is ExportFormat.PAIRS:
            return "The images have no header, but a name may be burned into the pixels: check them before you share."
        return "These reports carry patient identifiers." if self in (ExportFormat.SR, ExportFormat.FHIR) else None

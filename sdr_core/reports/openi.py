"""The XML report format of Open-i (Demner-Fushman et al., 2016)."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from sdr_core.errors import InputError
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report, Section


@dataclass(frozen=True)
class OpeniRecord:
    study_id: str
    report: Report
    mesh: str
    """The major MeSH codes, separated by semicolons."""
    image_ids: tuple[str, ...]


def parse_openi_record(file: Path | IO[bytes]) -> OpeniRecord:
    try:
        root = ElementTree.parse(file)
        study_id = root.findall("uId")[0].attrib["id"]
    except ElementTree.ParseError, LookupError:
        raise InputError(f"{file.name} is not an Open-i report.") from None
    text = "\n".join(f"{s}: {root.findtext(f".//AbstractText[@Label='{s.name}']", '')}" for s in Section)
    mesh = ";".join(code.text or "" for code in root.findall("MeSH/major"))
    return OpeniRecord(study_id, parse_report(text), mesh, tuple(i.get("id", "") for i in root.findall("parentImage")))

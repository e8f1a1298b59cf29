"""Chest X-ray report drafting by set distance. A research tool, not for clinical use."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sdr_core.errors import InputError

if TYPE_CHECKING:
    from sdr_core.drafting.drafter import Drafter as Drafter
    from sdr_core.imaging.loading import load_radiograph as load_radiograph
    from sdr_core.reports.parser import parse_report as parse_report
    from sdr_core.scoring.distances import report_distance as report_distance
    from sdr_core.selection.rules import select_report as select_report
    from sdr_core.settings import Settings as Settings

# By default transformers downloads and runs kernels from the hub when a model loads, which SDR must not need.
os.environ.setdefault("USE_HUB_KERNELS", "0")

# Imported on first use: torch takes seconds to load, and `sdr --help` needs none of it.
_MODULES_BY_NAME = {
    "Drafter": "drafting.drafter",
    "Settings": "settings",
    "load_radiograph": "imaging.loading",
    "parse_report": "reports.parser",
    "report_distance": "scoring.distances",
    "select_report": "selection.rules",
}

__all__ = ["Drafter", "InputError", "Settings", "load_radiograph", "parse_report", "report_distance", "select_report"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES_BY_NAME[name]}"), name)

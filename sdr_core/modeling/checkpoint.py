"""A local model: a base from Hugging Face, alone or with the adapter, prompt and screener from `sdr train`."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL.Image import Image
lazy import torch

import sdr_models
from sdr_core.errors import InputError
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.sentence_order import sort_findings_first
from sdr_core.modeling.serialization import read_json, use_stored_keys, write_json
from sdr_core.reports.report import Report
lazy from sdr_core.modeling.screener import Screener
lazy from sdr_core.modeling.weights import load_base, load_processor, merge_adapter

FORMAT = 2
METADATA_FILE = "checkpoint.json"
ADAPTER_DIRECTORY = "adapter"
PROMPT_FILE = "prompt.txt"
SCREENER_FILE = "screener.safetensors"
CALIBRATION_FILE = "calibration.json"
PROPOSER_FILE = "proposer.safetensors"

MIN_SENSITIVITY = 0.7
MIN_POSITIVES = 30


@use_stored_keys
@dataclass(frozen=True)
class Detection:
    """One finding's counts on held-out films: those with it, those whose selected draft names it, and both."""

    positives: int
    named: int
    hits: int

    @property
    def is_reliable(self) -> bool:
        return self.positives >= MIN_POSITIVES and self.hits >= MIN_SENSITIVITY * self.positives


@use_stored_keys
@dataclass(frozen=True)
class CheckpointMetadata:
    """The contents of `checkpoint.json`."""

    name: str
    base: str
    image_size: int | None = None
    """The side of the square that the film is resized to. With `None`, the base model's processor decides."""
    max_tokens: int = 384
    findings_first: bool = False
    detection: dict[str, Detection] = field(default_factory=dict)
    training: list[dict[str, Any]] = field(default_factory=list)
    """The recipe, data and seed of each stage, oldest first."""
    format: int = FORMAT

    def write(self, directory: Path) -> None:
        write_json(self, directory / METADATA_FILE)


@use_stored_keys
@dataclass(frozen=True)
class _FormatHeader:
    format: int


@dataclass(frozen=True)
class Checkpoint:
    metadata: CheckpointMetadata
    directory: Path | None = None

    @classmethod
    def open(cls, name: str | Path | None = None) -> Checkpoint:
        """Open the served checkpoint, an output of `sdr train`, or a base model by Hugging Face id or directory."""
        path = sdr_models.SERVED if name in (None, "served") else Path(str(name))
        if (path / METADATA_FILE).exists():
            if (version := read_json(_FormatHeader, path / METADATA_FILE).format) > FORMAT:
                raise InputError(f"The checkpoint {path} has format {version}, of a newer release: upgrade SDR.")
            return cls(read_json(CheckpointMetadata, path / METADATA_FILE), path)
        if path.is_dir() and not (path / "config.json").exists():
            raise InputError(f"The directory {path} is not a model: it has no {METADATA_FILE} and no config.json.")
        return cls(CheckpointMetadata(path.resolve().name if path.is_dir() else str(name), base=str(name or path)))

    @property
    def precision(self) -> dict[str, float]:
        """For each measured finding, the fraction of its mentions that were correct."""
        return {name: round(d.hits / d.named, 2) for name, d in self.metadata.detection.items() if d.named}

    @property
    def checked_findings(self) -> tuple[str, ...]:
        """The findings that an uncalibrated writer detects reliably enough to deny on any film."""
        return () if self.is_calibrated else tuple(name for name, d in self.metadata.detection.items() if d.is_reliable)

    @property
    def is_calibrated(self) -> bool:
        """Whether its writer was trained on calibrated cues, which say for each film what may be denied."""
        return self.metadata.format >= 2 and self.directory is not None and (self.directory / SCREENER_FILE).exists()

    @property
    def max_tokens(self) -> int:
        return self.metadata.max_tokens

    @property
    def template(self) -> str | Path:
        return self.directory / PROMPT_FILE if self.directory else "zero_shot"

    @property
    def adapter_directory(self) -> Path | None:
        return self.directory / ADAPTER_DIRECTORY if self.directory else None

    @property
    def proposer_path(self) -> Path | None:
        return self.directory / PROPOSER_FILE if self.directory and (self.directory / PROPOSER_FILE).exists() else None

    @cached_property
    def screener(self) -> Screener | None:
        if self.directory is None or not (self.directory / SCREENER_FILE).exists():
            return None
        return Screener.open(self.directory / SCREENER_FILE, self.directory / CALIBRATION_FILE)

    def prepare_image(self, radiograph: Radiograph) -> Image:
        """Return the writer's input image."""
        if self.metadata.image_size:
            return radiograph.resize_to(self.metadata.image_size, self.metadata.image_size).convert("RGB")
        return radiograph.resize_to_fit(1024).convert("RGB")

    def order_sentences(self, report: Report) -> Report:
        """Return `report` in this writer's sentence order."""
        return sort_findings_first(report) if self.metadata.findings_first else report

    def load(self, dtype: torch.dtype) -> tuple[Any, Any]:
        """Return the stock model, on the CPU with its adapter merged, and its processor."""
        model = load_base(self.metadata.base, dtype)
        if self.adapter_directory:
            merge_adapter(model, self.adapter_directory, dtype)
        return model, load_processor(self.metadata.base, self.metadata.image_size)

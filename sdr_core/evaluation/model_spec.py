"""A model under evaluation, identified by its files without being loaded."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.prompts import read_template
from sdr_core.errors import InputError
from sdr_core.generators.providers import resolve_endpoint
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.checkpoint import CALIBRATION_FILE, PROPOSER_FILE, SCREENER_FILE, Checkpoint


@dataclass(frozen=True)
class ModelSpec:
    label: str
    """Its name in tables, and the name of its journal's directory."""
    model: str | None = None
    endpoint: str | None = None
    prompt: str | None = None

    def load_drafter(self, corpus: Corpus) -> Drafter:
        return Drafter.load(self.model, corpus=corpus, endpoint=self.endpoint, prompt=self.prompt)

    def screen_film(self, radiograph: Radiograph) -> frozenset[str] | None:
        """The findings that its screener reports, or `None` without a screener."""
        screener = self._checkpoint and self._checkpoint.screener
        return screener.screen(radiograph).reported if screener else None

    def compute_fingerprint(self) -> str:
        """A digest of the weights and the prompt, independent of their path."""
        checkpoint = self._checkpoint
        parts: list[object] = [read_template(self.prompt or (checkpoint.template if checkpoint else "zero_shot"))]
        if checkpoint is None:
            parts += [self.model, self.endpoint]
        else:
            metadata, base = checkpoint.metadata, Path(checkpoint.metadata.base)
            files = sorted(base.glob("*")) if base.is_dir() else []
            parts += [
                None if files else metadata.base,
                metadata.image_size,
                metadata.max_tokens,
                metadata.findings_first,
            ]
            if checkpoint.directory and checkpoint.adapter_directory:
                files += sorted(checkpoint.adapter_directory.glob("*"))
                files += [checkpoint.directory / name for name in (SCREENER_FILE, CALIBRATION_FILE, PROPOSER_FILE)]
                parts += ["exact"] if os.environ.get("SDR_EXACT") == "1" else []
            parts += [compute_file_digest(path) for path in files if path.is_file()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    @cached_property
    def _checkpoint(self) -> Checkpoint | None:
        return None if resolve_endpoint(self.model, self.endpoint) else Checkpoint.open(self.model)


def build_model_specs(models: Sequence[str], endpoint: str | None = None, prompt: str | None = None) -> list[ModelSpec]:
    """Labels each model with the shortest path suffix that is unique. An empty `models` gives the served model.

    >>> [spec.label for spec in build_model_specs(["runs/sft/best", "runs/grpo/best", "openai:gpt-4o-mini"])]
    ['sft-best', 'grpo-best', 'openai-gpt-4o-mini']
    """
    if not models:
        return [ModelSpec("served", None, endpoint, prompt)]
    for depth in range(1, max(len(PurePath(model).parts) for model in models) + 2):
        labels = [re.sub(r"[^\w.]+", "-", " ".join(PurePath(model).parts[-depth:])) for model in models]
        labels = [label.strip(".-") or "model" for label in labels]
        if len({label.casefold() for label in labels}) == len(models):
            return [ModelSpec(label, model, endpoint, prompt) for label, model in zip(labels, models, strict=True)]
    raise InputError(f"A model is named twice in --model: {', '.join(models)}.")


def compute_file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None

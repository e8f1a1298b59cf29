"""A training run's provenance and output directory."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sdr_core.errors import InputError
from sdr_core.evaluation.model_spec import compute_file_digest
from sdr_core.files import create_directory_atomically
from sdr_core.training.recipe import Recipe, serialize_recipe

type History = list[dict[str, Any]]
"""The provenance of each training stage, oldest first."""


def describe_stage(stage: str, recipe: Recipe, data_paths: Sequence[Path]) -> dict[str, Any]:
    """The stage's entry in `checkpoint.json`: the recipe keys that it reads, and a digest of each data file."""
    files = [{"file": path.name, "sha256": compute_file_digest(path)} for path in data_paths]
    return {"stage": stage, "recipe": serialize_recipe(recipe, stage), "data": files}


def prepare_output_directory(directory: Path, history: History) -> Path:
    """Returns the work directory. `directory` must be empty, or hold a run with the same `history` to resume."""
    record = directory / "work" / "run.json"
    if record.exists():
        if json.loads(record.read_bytes()) != history:
            raise InputError(f"--out {directory} holds a run with another recipe, start or data: choose a new one.")
    elif directory.is_file() or any(not path.name.startswith(".") for path in directory.glob("*")):
        raise InputError(f"--out {directory} is not empty: choose a new one.")
    else:
        with create_directory_atomically(record.parent) as work_directory:
            (work_directory / record.name).write_text(json.dumps(history))
    return record.parent

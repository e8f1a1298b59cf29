"""Supervised training: the screener, if the recipe has one and none is given, then the writer."""

import json
import os
import shutil
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from accelerate import PartialState
from filelock import FileLock
from torch import Tensor
from transformers import Trainer, TrainingArguments, set_seed

from sdr_core.acceleration import select_device
from sdr_core.datasets.manifest import Split
from sdr_core.errors import InputError
from sdr_core.files import create_file_atomically
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.chat_template import encode_completion, encode_prompt
from sdr_core.modeling.checkpoint import CALIBRATION_FILE, PROMPT_FILE, SCREENER_FILE, Checkpoint, CheckpointMetadata
from sdr_core.modeling.weights import load_processor
from sdr_core.training.curves import write_curves
from sdr_core.training.recipe import Recipe
from sdr_core.training.runs import History, describe_stage, prepare_output_directory
from sdr_core.training.screener.pipeline import HISTORY_FILE, train_screener
from sdr_core.training.studies import list_reported_studies, read_manifests
from sdr_core.training.writer.adapter import (
    build_trainer_arguments,
    find_resume_directory,
    load_trainable_writer,
    save_checkpoint,
)
from sdr_core.training.writer.batches import append_labels, collate_rows
from sdr_core.training.writer.examples import SftExample, build_cued_examples, build_plain_examples
from sdr_core.training.writer.validation import ValidationCallback

ENDPOINT_BATCH_PERIOD = 64
"""One batch in this many is encoded at `sft.endpoint_image_size`."""


@dataclass(frozen=True)
class _Collator:
    """Reads films as they are needed, so that memory does not grow with their number."""

    encoders: Sequence[tuple[Checkpoint, Any]]
    """A checkpoint and a processor for the writer's own image size, then for an endpoint's if the recipe has one."""

    def __call__(self, batch: Sequence[SftExample]) -> dict[str, Tensor]:
        checksum = zlib.crc32("".join(example.report for example in batch).encode())
        checkpoint, processor = self.encoders[0 if checksum % ENDPOINT_BATCH_PERIOD else -1]
        rows = []
        for example in batch:
            prompt = encode_prompt(processor, checkpoint.prepare_image(load_radiograph(example.film)), example.prompt)
            rows.append(append_labels(prompt, encode_completion(processor, example.prompt, example.report)))
        return collate_rows(rows, processor, "right")


def train_sft(
    recipe: Recipe, manifest_paths: Sequence[Path], output_directory: Path, screener_directory: Path | None = None
) -> None:
    """Trains into `output_directory`, or resumes its run. `screener_directory` is from `sdr train screener`."""
    manifests = read_manifests(manifest_paths)
    studies = list_reported_studies(manifests, Split.TRAIN)
    trains_screener = recipe.screener is not None and screener_directory is None
    history = _read_screener_history(screener_directory, recipe) if screener_directory else []
    stages = ["screener", "sft"] if trains_screener else ["sft"]
    history += [describe_stage(stage, recipe, manifest_paths) for stage in stages]
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(output_directory.with_name(f".{output_directory.name}.lock")):
        work_directory = prepare_output_directory(output_directory, history)
        if trains_screener:
            train_screener(recipe, manifest_paths, screener_directory := work_directory / "screener")
        if not (work_directory / PROMPT_FILE).exists():
            if screener_directory:
                for name in (SCREENER_FILE, CALIBRATION_FILE):
                    shutil.copyfile(screener_directory / name, work_directory / name)
            with create_file_atomically(work_directory / PROMPT_FILE) as path:
                path.write_text(recipe.prompt, encoding="utf-8")
    PartialState(cpu=select_device().type == "cpu")

    is_cued = recipe.screener is not None
    metadata = CheckpointMetadata(
        recipe.name, recipe.base, recipe.image_size, recipe.max_tokens, findings_first=is_cued, training=history
    )
    start = Checkpoint(metadata, work_directory)
    if is_cued:
        labelled = [study for manifest in manifests for study in manifest if study.split is Split.TRAIN]
        examples = build_cued_examples(studies, labelled, recipe)
    else:
        examples = build_plain_examples(studies, recipe)
    set_seed(recipe.seed)
    model, processor = load_trainable_writer(Checkpoint(metadata), recipe.sft.rank)
    encoders = [(Checkpoint(metadata), processor)]
    if size := recipe.sft.endpoint_image_size:
        encoders.append((Checkpoint(replace(metadata, image_size=size)), load_processor(recipe.base, size)))
    arguments = TrainingArguments(
        **build_trainer_arguments(recipe.sft, recipe.seed, work_directory),
        num_train_epochs=recipe.sft.epochs,
        lr_scheduler_type="cosine",
        warmup_steps=0.05,
        dataloader_num_workers=min(8, (os.cpu_count() or 1) // 4 * 2),
    )
    trainer = Trainer(model, arguments, _Collator(encoders), examples)
    val_studies = [s for manifest in manifests for s in manifest if s.split is Split.VAL and s.report.texts]
    if val_studies := val_studies[: recipe.sft.val_studies]:
        trainer.add_callback(ValidationCallback(start, processor, val_studies, output_directory))
    trainer.train(find_resume_directory(work_directory))
    if trainer.is_world_process_zero():
        if not val_studies:
            save_checkpoint(model, start, output_directory, trainer.state.global_step)
        write_curves("sft", trainer.state.log_history, [], output_directory)


def _read_screener_history(directory: Path, recipe: Recipe) -> History:
    if recipe.screener is None:
        raise InputError(f"The recipe {recipe.name} has no $cue in its prompt, so it cannot use a screener.")
    try:
        return json.loads((directory / HISTORY_FILE).read_bytes())
    except OSError, ValueError:
        raise InputError(f"{directory} is not a finished screener: make one with `sdr train screener`.") from None

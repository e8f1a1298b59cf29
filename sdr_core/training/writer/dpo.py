"""DPO on readers' preference pairs, with TRL's trainer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import PartialState
from datasets import Dataset
from trl import DPOConfig, DPOTrainer

from sdr_core.acceleration import select_device
from sdr_core.drafting.prompts import PromptBuilder
from sdr_core.errors import InputError
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.chat_template import build_assistant_messages, build_user_messages
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.settings import Settings
from sdr_core.tables import read_table
from sdr_core.training.curves import read_curves, write_curves
from sdr_core.training.recipe import Recipe
from sdr_core.training.runs import describe_stage, prepare_output_directory
from sdr_core.training.writer.adapter import (
    build_trainer_arguments,
    find_resume_directory,
    load_trainable_writer,
    save_checkpoint,
)

COLUMNS = ("image", "chosen", "rejected")


def read_pairs(path: Path, start: Checkpoint, seed: int) -> Dataset:
    """The pairs that `sdr export` wrote, each with a prompt sampled for its film as in serving."""
    table = read_table(path, COLUMNS)
    table.require_columns(*COLUMNS)
    prompt_builder = PromptBuilder(start.template, start.screener)
    pairs = []
    for index, row in enumerate(table.rows):
        if empty := [column for column in COLUMNS if not row[column]]:
            raise row.build_error(f"{empty[0]} is empty")
        film = path.parent / row["image"]
        try:
            (prompt,) = prompt_builder.build_prompts(load_radiograph(film), Settings(k=1, seed=(seed + index) % 2**32))
        except InputError as error:
            raise InputError(f"{path.name}, {row.location}: {error}") from None
        pairs.append({"image": str(film), "prompt": prompt, "chosen": row["chosen"], "rejected": row["rejected"]})
    if not pairs:
        raise InputError(f"{path.name} holds no pair.")
    # `datasets` hashes a transform, which takes seconds for a closure or for a checkpoint with a loaded screener.
    return Dataset.from_list(pairs).with_transform(partial(_load_rows, replace(start)))


def _load_rows(start: Checkpoint, batch: Mapping[str, Sequence[str]]) -> dict[str, list[Any]]:
    return {
        "image": [start.prepare_image(load_radiograph(film)) for film in batch["image"]],
        "prompt": [build_user_messages(prompt) for prompt in batch["prompt"]],
        **{side: [build_assistant_messages(report) for report in batch[side]] for side in ("chosen", "rejected")},
    }


def train_dpo(recipe: Recipe, start: Checkpoint, pairs: Path, output_directory: Path) -> None:
    """Trains into `output_directory`, or resumes the run that is there."""
    dataset, earlier_curves = read_pairs(pairs, start, recipe.seed), read_curves(start)
    history = [*start.metadata.training, describe_stage("dpo", recipe, [pairs])]
    with PartialState(cpu=select_device().type == "cpu").main_process_first():
        work_directory = prepare_output_directory(output_directory, history)
    model, processor = load_trainable_writer(start)
    arguments = DPOConfig(
        **build_trainer_arguments(recipe.dpo, recipe.seed, work_directory),
        num_train_epochs=recipe.dpo.epochs,
        beta=recipe.dpo.beta,
        max_length=None,
    )
    trainer = DPOTrainer(model, args=arguments, train_dataset=dataset, processing_class=processor)
    trainer.train(find_resume_directory(work_directory))
    if trainer.is_world_process_zero():
        metadata = replace(start.metadata, name=f"{start.metadata.name}-dpo", training=history)
        save_checkpoint(model, replace(start, metadata=metadata), output_directory)
        write_curves("dpo", trainer.state.log_history, earlier_curves, output_directory)

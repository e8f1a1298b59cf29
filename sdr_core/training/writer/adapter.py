"""Shared by SFT, GRPO and DPO: the trainable LoRA adapter, the trainer's arguments, and the output checkpoint."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file

from sdr_core.acceleration import select_device, select_dtype
from sdr_core.files import create_directory_atomically
from sdr_core.modeling.calibration import read_calibration
from sdr_core.modeling.checkpoint import (
    ADAPTER_DIRECTORY,
    CALIBRATION_FILE,
    METADATA_FILE,
    PROMPT_FILE,
    SCREENER_FILE,
    Checkpoint,
    Detection,
)
from sdr_core.modeling.weights import load_adapter, load_base, load_processor
from sdr_core.training.recipe import StageRecipe

TEXT_LAYER_PATTERN = r".*(text_model|language_model)\.layers\..*_proj"


def load_trainable_writer(start: Checkpoint, rank: int = 16) -> tuple[Any, Any]:
    """The model and its processor. Only the adapter is trainable; it is new, of `rank`, if `start` has none."""
    base = load_base(start.metadata.base, select_dtype(select_device()))
    if start.adapter_directory:
        model = load_adapter(base, start.adapter_directory, trainable=True)
        # At every save PEFT reads the base's config.json, and would ask the Hub for it if given a model id.
        model.peft_config["default"].base_model_name_or_path = base.name_or_path
    else:
        model = get_peft_model(base, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=TEXT_LAYER_PATTERN))
    return model, load_processor(start.metadata.base, start.metadata.image_size)


def build_trainer_arguments(stage: StageRecipe, seed: int, work_directory: Path) -> dict[str, Any]:
    device = select_device()
    return {
        "output_dir": str(work_directory),
        "seed": seed,
        "learning_rate": stage.learning_rate,
        "per_device_train_batch_size": stage.batch_size,
        "gradient_accumulation_steps": stage.accumulation,
        "activation_checkpointing": stage.activation_checkpointing,
        "save_steps": stage.save_every,
        "save_total_limit": 2,
        "logging_steps": max(1, stage.save_every // 10),
        "use_cpu": device.type == "cpu",
        "bf16": select_dtype(device) is torch.bfloat16,
        "ddp_find_unused_parameters": False,
        "remove_unused_columns": False,
        "dataloader_pin_memory": False,
        "report_to": "none",
    }


def find_resume_directory(work_directory: Path) -> str | None:
    """The newest complete trainer checkpoint. `trainer_state.json` is written last, so it marks completeness."""
    for directory in sorted(work_directory.glob("checkpoint-*"), key=lambda path: -int(path.name.split("-")[1])):
        with suppress(OSError, ValueError):
            json.loads((directory / "trainer_state.json").read_bytes())
            return str(directory)
    return None


def save_checkpoint(model: Any, start: Checkpoint, directory: Path, step: int | None = None) -> None:
    """Writes the adapter of `model` with the metadata, prompt and screener of `start`. The metadata is written last.

    The detection counts of `start` are for other weights. They are replaced by the calibration's, if there is one,
    since the consistency check makes the writer report what the screener does.
    """
    (directory / METADATA_FILE).unlink(missing_ok=True)
    with create_directory_atomically(directory / ADAPTER_DIRECTORY) as adapter:
        config = replace(model.peft_config["default"], base_model_name_or_path=start.metadata.base, inference_mode=True)
        config.save_pretrained(adapter)
        weights = get_peft_model_state_dict(model, save_embedding_layers=False)
        save_file({name: w.half().cpu() for name, w in weights.items()}, adapter / "adapter_model.safetensors")
    for name in (PROMPT_FILE, SCREENER_FILE, CALIBRATION_FILE):
        if start.directory and (start.directory / name).exists():
            shutil.copyfile(start.directory / name, directory / name)
    entries = read_calibration(path).findings if (path := directory / CALIBRATION_FILE).exists() else ()
    detection = {e.finding: Detection(e.positives, e.reported, e.hits) for e in entries if e.reported}
    *earlier, last = start.metadata.training
    history = [*earlier, last if step is None else {**last, "step": step}]
    replace(start.metadata, detection=detection, training=history).write(directory)

"""GRPO with set-distance rewards, with TRL's trainer."""

import os
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from datasets import Dataset
from torch import Tensor
from trl import GRPOConfig, GRPOTrainer

from sdr_core.acceleration import select_device
from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.drafting.prompts import format_prompt, read_template
from sdr_core.engine.gru_proposer import GruProposer
from sdr_core.engine.model_runner import ImageInput
from sdr_core.engine.proposer import BaseProposer, Proposer
from sdr_core.errors import InputError
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.chat_template import build_user_messages, encode_prompt
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.report import Report
from sdr_core.training.curves import read_curves, write_curves
from sdr_core.training.recipe import GrpoRecipe, Recipe
from sdr_core.training.rewards import REWARDS, average_over_references
from sdr_core.training.runs import describe_stage, prepare_output_directory
from sdr_core.training.studies import list_reported_studies, read_manifests
from sdr_core.training.writer.adapter import build_trainer_arguments, find_resume_directory, load_trainable_writer
from sdr_core.training.writer.cues import sample_reference_cue
from sdr_core.training.writer.likelihood import compute_log_probs
from sdr_core.training.writer.rollout_model import RolloutModel
from sdr_core.training.writer.rollouts import sample_rollouts
from sdr_core.training.writer.targets import clean_report
from sdr_core.training.writer.validation import ValidationCallback

os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")


class TreeGrpoTrainer(GRPOTrainer):
    """On CPU, scores each group as a token tree, which has under half the tokens of a padded batch."""

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Tensor, attention_mask: Tensor, logits_to_keep: int, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        # Activation checkpointing recomputes layers during the backward pass, when the tree's mask is no longer set.
        if not input_ids.is_cpu or self.args.activation_checkpointing:
            compute_padded = super()._get_per_token_logps_and_entropies
            return compute_padded(model, input_ids, attention_mask, logits_to_keep, *args, **kwargs)
        prompts, completions = (
            [ids[part][mask[part]].tolist() for ids, mask in zip(input_ids, attention_mask.bool(), strict=True)]
            for part in (slice(-logits_to_keep), slice(-logits_to_keep, None))
        )
        images = [image for (image,) in kwargs["images"]]
        base, scores = self.model.get_base_model(), torch.zeros(len(images), logits_to_keep, 2)
        for image in {id(image): image for image in images}.values():
            rows = [row for row, other in enumerate(images) if other is image]
            image_input = ImageInput.from_inputs(base, encode_prompt(self.processing_class, image, ""))
            group = [(prompts[row], completions[row]) for row in rows]
            group_scores = compute_log_probs(base, model, image_input, group, self.temperature)
            for row, row_scores in zip(rows, group_scores, strict=True):
                scores[row, : len(row_scores)] = row_scores
        return scores[..., 0], scores[..., 1].detach(), None


def _run_rollouts(
    proposer: BaseProposer, get_rollout_model: Callable[[], Any], prompts: Sequence[Any], trainer: GRPOTrainer
) -> dict[str, Any]:
    """Seeded by the step, so that a resumed run samples the same completions as an uninterrupted one."""
    entropy = [trainer.args.seed, trainer._step, trainer.accelerator.process_index]
    requests = [(message["content"][0]["image"], message["content"][1]["text"]) for (message,) in prompts]
    prompt_ids, drafts = sample_rollouts(
        get_rollout_model(),
        trainer.processing_class,
        requests,
        int(np.random.SeedSequence(entropy).generate_state(1)[0]),
        trainer.args.temperature,
        trainer.args.max_completion_length,
        proposer,
    )
    distinct = {(id(film), *draft) for (film, _), draft in zip(requests, drafts, strict=True)}
    trainer._log_metric("distinct_drafts", len(distinct) / len(drafts))
    return {"prompt_ids": prompt_ids, "completion_ids": drafts, "logprobs": None}


def build_dataset(
    start: Checkpoint, studies: Sequence[ManifestStudy], reportable: frozenset[str], seed: int, reference_count: int = 1
) -> Dataset:
    """One row a study, cued by its own report. Films are read on demand."""
    references = sample_references(studies, reportable, reference_count, random.Random(seed))
    # `datasets` hashes a transform, which takes seconds for a closure or for a checkpoint with a loaded screener.
    transform = partial(_load_rows, replace(start), studies, references, reportable, seed)
    return Dataset.from_dict({"index": range(len(studies))}).with_transform(transform)


def sample_references(
    studies: Sequence[ManifestStudy], reportable: frozenset[str], count: int, generator: random.Random
) -> list[list[int]]:
    """For each study, its own index and up to `count - 1` of studies with the same reportable findings and sides.

    A cued writer cannot know which radiologist wrote a reference, so that variance is only noise in its advantages.
    """
    groups = defaultdict(list)
    for index, study in enumerate(studies if count > 1 else ()):
        names, details = list_named_findings(study.report.texts) & reportable, study.details
        groups[frozenset((name, details[name].side if name in details else None) for name in names)].append(index)
    references = [[index] for index in range(len(studies))]
    for group in groups.values():
        for index in group:
            others = [other for other in generator.sample(group, min(count, len(group))) if other != index]
            references[index] += others[: count - 1]
    return references


def _load_rows(
    start: Checkpoint,
    studies: Sequence[ManifestStudy],
    references: Sequence[Sequence[int]],
    reportable: frozenset[str],
    seed: int,
    batch: Mapping[str, Any],
) -> dict[str, list[Any]]:
    """The rows of a group have the same index, and share one image object."""
    rows = {}
    for index in set(batch["index"]):
        cue = sample_reference_cue(studies[index], reportable, random.Random(f"{seed} {index}"))
        rows[index] = {
            "prompt": build_user_messages(format_prompt(read_template(start.template), cue)),
            "image": start.prepare_image(load_radiograph(studies[index].frontal)),
            "references": [str(clean_report(studies[other].report)) for other in references[index]],
            "cue": cue if start.is_calibrated else None,
        }
    return {key: [rows[index][key] for index in batch["index"]] for key in ("prompt", "image", "references", "cue")}


def build_config(recipe: GrpoRecipe, seed: int, max_tokens: int, work_directory: Path) -> GRPOConfig:
    # TRL shuffles the drafts that it generates together, which would break up the groups that share a tree.
    generates_per_batch = select_device().type == "cpu" and not recipe.batch_size % recipe.group_size
    return GRPOConfig(
        **build_trainer_arguments(recipe, seed, work_directory),
        max_steps=recipe.steps,
        num_generations=recipe.group_size,
        temperature=recipe.temperature,
        max_completion_length=max_tokens,
        reward_weights=list(recipe.rewards.values()),
        loss_type="grpo",
        steps_per_generation=1 if generates_per_batch else None,
    )


def build_trainer(
    start: Checkpoint, dataset: Dataset, proposal_reports: Iterable[Report], recipe: Recipe, work_directory: Path
) -> TreeGrpoTrainer:
    """Speculative decoding uses the proposer of `start`, or else `proposal_reports`. It never changes a completion."""
    model, processor = load_trainable_writer(start)
    get_rollout_model = RolloutModel(model).synchronize if select_device().type == "cpu" else lambda: model
    texts = (str(start.order_sentences(report)) for report in proposal_reports)
    proposer = GruProposer.open(start.proposer_path) if start.proposer_path else Proposer(texts, processor)
    return TreeGrpoTrainer(
        model,
        [average_over_references(REWARDS[name]) for name in recipe.grpo.rewards],
        build_config(recipe.grpo, recipe.seed, start.max_tokens, work_directory),
        dataset,
        processing_class=processor,
        rollout_func=partial(_run_rollouts, proposer, get_rollout_model),
    )


def train_grpo(recipe: Recipe, start: Checkpoint, manifest_paths: Sequence[Path], output_directory: Path) -> None:
    """Trains into `output_directory`, or resumes the run that is there, and keeps the step that is best on val."""
    stage, processes = recipe.grpo, PartialState(cpu=select_device().type == "cpu")
    manifests = read_manifests(manifest_paths)
    studies, val_studies = (list_reported_studies(manifests, split) for split in (Split.TRAIN, Split.VAL))
    draft_count = stage.batch_size * stage.accumulation * processes.num_processes
    if draft_count % stage.group_size or draft_count > stage.group_size * len(studies):
        raise InputError(
            f"grpo.batch_size * grpo.accumulation * processes must be a multiple of grpo.group ({stage.group_size}), "
            f"with at most one group for each of the {len(studies)} training studies, got {draft_count}."
        )
    earlier_curves = read_curves(start)
    history = [*start.metadata.training, describe_stage("grpo", recipe, manifest_paths)]
    with processes.main_process_first():
        work_directory = prepare_output_directory(output_directory, history)

    start = replace(start, metadata=replace(start.metadata, name=recipe.name, training=history))
    dataset = build_dataset(start, studies, recipe.reportable, recipe.seed, stage.references)
    trainer = build_trainer(start, dataset, (study.report for study in studies), recipe, work_directory)
    val_studies = val_studies[: stage.val_studies]
    trainer.add_callback(ValidationCallback(start, trainer.processing_class, val_studies, output_directory))
    trainer.train(find_resume_directory(work_directory))
    if trainer.is_world_process_zero():
        write_curves("grpo", trainer.state.log_history, earlier_curves, output_directory)

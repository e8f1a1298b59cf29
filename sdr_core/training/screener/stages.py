"""The screener's recipe: teachers, a student, and fine-tuning on the first manifest in folds.

Only fine-tuning uses the first manifest's labels, so each of its training films gets a map from a network that never
learned its label.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from torch import Tensor
from transformers import AutoModel

from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.hub import load_pretrained
from sdr_core.modeling.network import Network
from sdr_core.training.recipe import Backbone, ScreenerRecipe
from sdr_core.training.screener.dataset import FilmDataset
from sdr_core.training.screener.trainer import Schedule, predict_maps, train_network


@dataclass(frozen=True)
class TrainedScreener:
    network: Network
    held_out_rows: np.ndarray
    """The first manifest's training rows, and every val row."""
    held_out_maps: np.ndarray
    """For each of `held_out_rows`, the maps of a network that did not train on its labels."""
    curves: dict[str, list[dict[str, Any]]]


class StageRunner:
    def __init__(
        self,
        studies: Sequence[ManifestStudy],
        dataset: FilmDataset,
        recipe: ScreenerRecipe,
        seed: int,
        work_directory: Path,
        start: Network | None = None,
    ) -> None:
        """With `start`, the student begins from that network."""
        self._studies, self._dataset, self._recipe, self._seed = studies, dataset, recipe, seed
        self._work_directory, self._start = work_directory, start
        self._curves: dict[str, list[dict[str, Any]]] = {}
        self._is_train = torch.tensor([study.split is Split.TRAIN for study in studies]).to(dataset.labels.device)
        self._is_first = dataset.sources == 0
        self._val_rows = (~self._is_train).nonzero()[:, 0]

    def train(self) -> TrainedScreener:
        """With one manifest there is nothing to pretrain on, so each fold trains the student from its backbone."""
        recipe, dataset = self._recipe, self._dataset
        is_other = self._is_train & ~self._is_first
        student = self._pretrain_student(is_other) if is_other.any() else None
        first_rows = (self._is_train & self._is_first).nonzero()[:, 0]
        patients = [self._studies[row].patient_id or self._studies[row].study_id for row in first_rows.tolist()]
        splitter = GroupKFold(recipe.folds, shuffle=True, random_state=self._seed)
        rows, maps = [], []
        for index, (train_indices, held_out_indices) in enumerate(splitter.split(patients, groups=patients)):
            network = self._finetune(f"fold-{index}", student, first_rows[train_indices], is_other)
            rows.append(first_rows[held_out_indices])
            maps.append(predict_maps(network, dataset, rows[-1]))
        network = self._finetune("finetuning", student, first_rows, is_other, is_validated=True)
        rows.append(self._val_rows)
        maps.append(predict_maps(network, dataset, self._val_rows))
        return TrainedScreener(network, torch.cat(rows).cpu().numpy(), torch.cat(maps).numpy(), self._curves)

    def _pretrain_student(self, is_labelled: Tensor) -> Network:
        recipe, teachers, student = self._recipe, [], self._start
        for index, backbone in enumerate(recipe.teachers):
            batches = self._sample_batches(is_labelled.nonzero()[:, 0], backbone.epochs, recipe.batch_size)
            schedule = Schedule(batches, backbone, is_labelled)
            teachers.append(self._train_stage(f"teacher-{index}", self._create_network(backbone), schedule))
            if backbone.name == recipe.student.name and not self._start:
                student = copy.deepcopy(teachers[-1])
                student.input_size = None
        # The teachers also label the first manifest's films, so that the student sees that hospital early.
        rows = (self._is_train if teachers else is_labelled).nonzero()[:, 0]
        schedule = Schedule(
            self._sample_batches(rows, recipe.student.epochs, recipe.batch_size),
            recipe.student,
            is_labelled,
            teachers,
            self._find_learned_outputs(is_labelled).expand(len(is_labelled), -1),
            recipe.distillation,
        )
        return self._train_stage("student", student or self._create_network(recipe.student), schedule)

    def _finetune(
        self, name: str, student: Network | None, rows: Tensor, is_other: Tensor, is_validated: bool = False
    ) -> Network:
        """Half of each batch comes from the other manifests, on which the student's own maps prevent forgetting."""
        recipe = self._recipe
        if student is None:
            batches = self._sample_batches(rows, recipe.student.epochs, recipe.batch_size)
            network = copy.deepcopy(self._start) or self._create_network(recipe.student)
            return self._train_stage(name, network, Schedule(batches, recipe.student, self._is_train), is_validated)
        half_size = math.ceil(recipe.batch_size / 2)
        batches = self._sample_batches(rows, recipe.finetuning.epochs, half_size)
        other_rows = is_other.nonzero()[:, 0]
        other_batches = self._sample_batches(other_rows, batches.numel() / len(other_rows), half_size)
        schedule = Schedule(
            torch.cat([batches, other_batches], 1),
            recipe.finetuning,
            self._is_train,
            [copy.deepcopy(student)] if recipe.distillation else [],
            self._find_learned_outputs(is_other) & is_other[:, None],
            recipe.distillation,
        )
        return self._train_stage(name, copy.deepcopy(student), schedule, is_validated)

    def _train_stage(self, name: str, network: Network, schedule: Schedule, is_validated: bool = True) -> Network:
        torch.manual_seed(self._seed)
        state_path = self._work_directory / f"{name}.pt"
        network = network.to(self._dataset.labels.device).to(memory_format=torch.channels_last)
        val_rows = self._val_rows if is_validated else self._val_rows[:0]
        network, curve = train_network(network, self._dataset, schedule, val_rows, state_path)
        if curve:
            self._curves[name] = curve
        return network

    def _create_network(self, backbone: Backbone) -> Network:
        """Its heads start at each output's prevalence."""
        model = load_pretrained(AutoModel.from_pretrained, backbone.name, dtype=torch.float32)
        network = Network(model, self._dataset.labels.shape[1], backbone.input_size)
        for parameter in (*network.patches.parameters(), network.whole.weight):
            parameter.data.zero_()
        network.whole.bias.data[:] = self._dataset.labels[self._is_train].nanmean(0).nan_to_num(0.01).logit(1e-3)
        return network

    def _find_learned_outputs(self, is_labelled: Tensor) -> Tensor:
        return ~self._dataset.labels[is_labelled].isnan().all(0)

    def _sample_batches(self, rows: Tensor, epochs: float, batch_size: int) -> Tensor:
        """(steps, batch_size): seeded permutations of `rows`, one after another."""
        count = batch_size * max(1, round(epochs * len(rows) / batch_size))
        generator = np.random.default_rng([self._seed, len(self._curves), len(rows), count])
        order = np.concatenate([generator.permutation(len(rows)) for _ in range(math.ceil(count / len(rows)))])
        return rows[torch.from_numpy(order[:count]).to(rows.device)].view(-1, batch_size)

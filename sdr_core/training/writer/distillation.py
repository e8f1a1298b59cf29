"""Distills a checkpoint's writer into the GRU of `GruProposer`, and lists the writer's output vocabulary."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from safetensors.numpy import save_file
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_sequence
from tqdm import tqdm

from sdr_core.acceleration import all_cores
from sdr_core.datasets.manifest import Split
from sdr_core.engine.decoder import Decoder, create_sequences
from sdr_core.engine.gru_proposer import MAX_PROMPT_TOKENS, UNKNOWN_TOKEN
from sdr_core.engine.model_runner import run_forward
from sdr_core.engine.proposer import MAX_CANDIDATES, find_sentence_ends
from sdr_core.engine.sampler import Sampler
from sdr_core.errors import InputError
from sdr_core.files import create_file_atomically
from sdr_core.generators.writer_loader import load_writer
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.chat_template import encode_completion, encode_prompt
from sdr_core.modeling.checkpoint import PROPOSER_FILE, Checkpoint
from sdr_core.modeling.weights import load_processor
from sdr_core.settings import Settings
from sdr_core.training.recipe import Recipe
from sdr_core.training.studies import list_reported_studies, read_manifests
from sdr_core.training.writer.examples import SftExample, build_cued_examples
from sdr_core.training.writer.sentence_bank import PATTERNS

DRAFTS_PER_TREE = 48
"""These prompts are decoded together, with the image of the first."""
BATCH_SIZE = 32
PRETRAINING_LEARNING_RATE = 1e-2
DISTILLATION_LEARNING_RATE = 4e-3


@dataclass(frozen=True)
class Example:
    prompt_tokens: Sequence[int]
    tokens: Sequence[int]
    candidates: NDArray[np.int64]
    """(tokens, candidates): the most probable tokens at each position."""
    probabilities: NDArray[np.float32]


class ProposerNetwork(nn.Module):
    def __init__(self, tokens: Sequence[int]) -> None:
        """`tokens` is sorted, and starts with `UNKNOWN_TOKEN`."""
        super().__init__()
        self.tokens = np.array(tokens)
        self.embedding = nn.Embedding(len(tokens), 32)
        self.encoder = nn.GRU(32, 64)
        self.decoder = nn.GRU(32 + 64, 160, batch_first=True)
        self.head = nn.Linear(160, len(tokens))

    def get_indices(self, tokens: ArrayLike) -> Tensor:
        return torch.from_numpy(np.where(np.isin(tokens, self.tokens), self.tokens.searchsorted(tokens), 0))

    def forward(self, batch: Sequence[Example]) -> Tensor:
        """Return the logits at each position of each example's `tokens`, concatenated."""
        prompts = [self.embedding(self.get_indices(e.prompt_tokens[-MAX_PROMPT_TOKENS:])) for e in batch]
        context = self.encoder(pack_sequence(prompts, enforce_sorted=False))[1][0]
        shifted = pad_sequence([self.get_indices([UNKNOWN_TOKEN, *e.tokens[:-1]]) for e in batch], batch_first=True)
        inputs = torch.cat([self.embedding(shifted), context[:, None].expand(-1, shifted.shape[1], -1)], -1)
        is_token = torch.arange(shifted.shape[1]) < torch.tensor([[len(e.tokens)] for e in batch])
        return self.head(self.decoder(inputs)[0][is_token])


@dataclass(frozen=True)
class _RecordingSampler(Sampler):
    records: list[tuple[NDArray[np.int64], NDArray[np.float32]]] = field(default_factory=list)

    def sample(self, tokens: NDArray[np.int64], logits: NDArray[np.float32], position: int) -> int:
        finite = np.flatnonzero(np.isfinite(logits))
        top = finite[np.argsort(logits[finite])[-MAX_CANDIDATES:]]
        self.records.append((tokens[top], softmax(logits[top])))
        return super().sample(tokens, logits, position)


def distill_proposer(
    checkpoint: Checkpoint, recipe: Recipe, paths: Sequence[Path], draft_count: int = 3072, epochs: int = 4
) -> None:
    """Write `PROPOSER_FILE` into `checkpoint`. `recipe` and `paths` must be those of its SFT stage."""
    if not (checkpoint.is_calibrated and checkpoint.directory):
        raise InputError(f"Distillation needs a checkpoint with a calibrated screener, got {checkpoint.metadata.name}.")
    manifests = read_manifests(paths)
    labelled = [study for manifest in manifests for study in manifest if study.split is Split.TRAIN]
    sft_examples = build_cued_examples(list_reported_studies(manifests, Split.TRAIN), labelled, recipe)
    processor = load_processor(checkpoint.metadata.base, checkpoint.metadata.image_size)
    targets = encode_targets(checkpoint, processor, sft_examples)
    vocabulary = list_vocabulary(targets, processor.tokenizer)
    sample = random.Random(recipe.seed).sample(sft_examples, min(draft_count, len(sft_examples)))
    drafts = list(sample_drafts(checkpoint, *load_writer(checkpoint, vocabulary), sample))

    torch.manual_seed(recipe.seed)
    tokens = [UNKNOWN_TOKEN, *sorted({*vocabulary, *(token for e in targets for token in e.prompt_tokens)})]
    network = ProposerNetwork(tokens)
    train_network(network, targets, epochs, PRETRAINING_LEARNING_RATE)
    train_network(network, drafts, 2 * epochs, DISTILLATION_LEARNING_RATE)
    with create_file_atomically(checkpoint.directory / PROPOSER_FILE) as path:
        save_file(export_network(network, vocabulary, processor.tokenizer), path)


def encode_targets(checkpoint: Checkpoint, processor: Any, sft_examples: Sequence[SftExample]) -> list[Example]:
    """The writer's own training targets. They cost no forward pass, and cover the rare cues."""
    image = checkpoint.prepare_image(load_radiograph(sft_examples[0].film))
    prompts = {
        prompt: encode_prompt(processor, image, prompt)["input_ids"][0].tolist()
        for prompt in {e.prompt for e in sft_examples}
    }
    completions = [encode_completion(processor, e.prompt, e.report) for e in sft_examples]
    return [
        Example(prompts[example.prompt], tokens, np.array(tokens)[:, None], np.ones((len(tokens), 1), np.float32))
        for example, tokens in zip(sft_examples, completions, strict=True)
    ]


def list_vocabulary(targets: Sequence[Example], tokenizer: Any) -> list[int]:
    """The tokens of `targets`, and of every word that a target may have."""
    words = set(re.findall(r"[a-z]+", str(PATTERNS).lower()))
    spellings = tokenizer([f" {s}" for word in words for s in (word, word.title())], add_special_tokens=False)
    return sorted(set().union(*spellings["input_ids"], *(target.tokens for target in targets)))


def sample_drafts(
    checkpoint: Checkpoint, model: Any, processor: Any, sft_examples: Sequence[SftExample]
) -> Iterator[Example]:
    """One draft for each example's prompt, with the writer's distribution at each position."""
    decoder = Decoder(model, processor.tokenizer, lambda request: run_forward(model, [request])[0], None)
    for seed, group in enumerate(tqdm(list(batched(sft_examples, DRAFTS_PER_TREE, strict=False)), "Sampling drafts")):
        image = checkpoint.prepare_image(load_radiograph(group[0].film))
        samplers = [_RecordingSampler(seed, index, Settings.temperature) for index in range(len(group))]
        with all_cores():
            prompts = {index: example.prompt for index, example in enumerate(group)}
            image_input, sequences = create_sequences(model, processor, image, prompts, seed, Settings.temperature)
            for index, sequence in sequences.items():
                sequence.sampler = samplers[index]
            list(decoder.decode(image_input, sequences, checkpoint.max_tokens))
        for sequence, sampler in zip(sequences.values(), samplers, strict=True):
            candidates, probabilities = map(np.stack, zip(*sampler.records, strict=True))
            yield Example(sequence.prompt_tokens, sequence.tokens, candidates, probabilities)


def export_network(network: ProposerNetwork, vocabulary: Sequence[int], tokenizer: Any) -> dict[str, np.ndarray]:
    """Return the tensors of a `GruProposer`."""
    return {
        **{name: parameter.half().numpy() for name, parameter in network.state_dict().items()},
        "tokens": np.array(network.tokens, np.int32),
        "sentence_ends": np.array(sorted(find_sentence_ends(tokenizer, vocabulary)), np.int32),
        "output_vocabulary": np.array(vocabulary, np.int32),
    }


def train_network(network: ProposerNetwork, examples: Sequence[Example], epochs: int, learning_rate: float) -> None:
    """Minimize the cross-entropy to each example's `probabilities`."""
    optimizer = torch.optim.AdamW(network.parameters(), learning_rate)
    batches = [rows.tolist() for _ in range(epochs) for rows in torch.randperm(len(examples)).split(BATCH_SIZE)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for rows in tqdm(batches, "Training the proposer"):
        batch = [examples[row] for row in rows]
        candidates = network.get_indices(np.concatenate([example.candidates for example in batch]))
        probabilities = torch.from_numpy(np.concatenate([example.probabilities for example in batch]))
        loss = -(probabilities * network(batch).log_softmax(-1).gather(1, candidates)).sum(1).mean()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()

"""Samples completions from the writer during training."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import torch
from PIL.Image import Image

from sdr_core.engine.proposer import BaseProposer
from sdr_core.engine.rollout import sample_completions
from sdr_core.modeling.chat_template import encode_prompt
from sdr_core.training.writer.batches import collate_rows


def sample_rollouts(
    model: Any,
    processor: Any,
    requests: Sequence[tuple[Image, str]],
    seed: int,
    temperature: float,
    max_tokens: int,
    proposer: BaseProposer | None = None,
) -> tuple[list[list[int]], list[list[int]]]:
    """The prompt ids and completion ids for each (image, prompt).

    On CPU (compute-bound), decode each group as a token tree; `model` must come from `RolloutModel`.
    On CUDA (launch-bound), call `generate` once.
    """
    sample_group = partial(sample_completions, model, processor, temperature=temperature, max_tokens=max_tokens)
    prompts, completions = [], []
    for index, (_, members) in enumerate(groupby(requests, lambda request: (id(request[0]), request[1]))):
        images, texts = zip(*members, strict=True)
        prompts += [encode_prompt(processor, images[0], texts[0])] * len(texts)
        if model.device.type == "cpu":
            completions += sample_group(images[0], texts, seed=(seed + index) % 2**32, proposer=proposer)
    if model.device.type != "cpu":
        completions = generate_batch(model, processor, prompts, seed, temperature, max_tokens)
    return [prompt["input_ids"][0].tolist() for prompt in prompts], completions


def generate_batch(
    model: Any, processor: Any, prompts: Sequence[Any], seed: int, temperature: float, max_tokens: int
) -> list[list[int]]:
    eos_ids = set(torch.tensor(model.generation_config.eos_token_id).flatten().tolist())
    # A sampled image token would crash the next forward pass.
    special_ids = [token for token, added in processor.tokenizer.added_tokens_decoder.items() if added.special]
    inputs = {key: value.to(model.device) for key, value in collate_rows(prompts, processor, "left").items()}
    was_training = model.training
    torch.manual_seed(seed)
    with torch.autocast(model.device.type, torch.bfloat16, enabled=model.dtype is torch.bfloat16):
        rows = model.eval().generate(
            **inputs,
            do_sample=True,
            temperature=temperature,
            top_k=0,
            top_p=1.0,
            max_new_tokens=max_tokens,
            suppress_tokens=sorted(set(special_ids) - eos_ids),
        )
    model.train(was_training)
    drafts = rows[:, inputs["input_ids"].shape[1] :].tolist()
    return [draft[: next((n + 1 for n, token in enumerate(draft) if token in eos_ids), None)] for draft in drafts]

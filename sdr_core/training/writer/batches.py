"""Encoded prompts and completions, padded into batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

IGNORE_INDEX = -100
_SEQUENCE_KEYS = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids", "labels")


def append_labels(prompt: Mapping[str, Tensor], completion: Sequence[int]) -> dict[str, Tensor]:
    """An encoded `prompt` followed by `completion`, whose tokens are the only labels."""
    ids = torch.tensor([completion])
    suffixes = {"input_ids": ids, "labels": ids, "attention_mask": torch.ones_like(ids)}
    row = {**prompt, "labels": torch.full_like(prompt["input_ids"], IGNORE_INDEX)}
    for key in row.keys() & _SEQUENCE_KEYS:
        row[key] = torch.cat([row[key], suffixes.get(key, torch.zeros_like(ids))], dim=1)
    return row


def collate_rows(rows: Sequence[Mapping[str, Tensor]], processor: Any, padding_side: str) -> dict[str, Tensor]:
    pad_values = {"input_ids": processor.tokenizer.pad_token_id, "labels": IGNORE_INDEX}
    return {
        key: pad_sequence([row[key][0] for row in rows], True, pad_values.get(key, 0), padding_side)
        if key in _SEQUENCE_KEYS
        else torch.cat([row[key] for row in rows])
        for key in rows[0]
    }

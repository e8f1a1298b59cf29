"""BERTScore F1 as CXR-Report-Metric computes it: distilroberta-base, layer 5, no idf weights, rescaled."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer, logging

from sdr_core.acceleration import select_device, select_dtype
from sdr_core.hub import load_pretrained
from sdr_core.reports.report import Report

_MODEL = "distilbert/distilroberta-base"
_LAYER = 5
_BASELINE = 0.8473319
"""The F1 of unrelated sentences at this layer, as published with the bert-score package."""
_BATCH_SIZE = 32


def join_sentences(report: Report) -> str:
    """The input of text metrics: Findings and then Impression, without the headings that every report shares."""
    return " ".join(report.texts)


def compute_bert_scores(drafts: Sequence[Report], references: Sequence[Report]) -> np.ndarray:
    """Each draft's score against its own reference: 1 for the same text, about 0 for an unrelated one."""
    draft_indices: dict[str, list[int]] = defaultdict(list)
    for index, draft in enumerate(drafts):
        draft_indices[join_sentences(draft)].append(index)
    reference_texts = [join_sentences(reference) for reference in references]
    # Only the references stay in memory, as float16.
    reference_vectors = {text: vectors.half() for text, vectors in _embed_tokens(set(reference_texts), "references")}
    scores = np.empty(len(drafts))
    for text, vectors in _embed_tokens(draft_indices, "drafts"):
        for index in draft_indices[text]:
            scores[index] = _compute_f1(vectors @ reference_vectors[reference_texts[index]].float().T)
    return (scores - _BASELINE) / (1 - _BASELINE)


def _compute_f1(similarity: torch.Tensor) -> float:
    """Greedy matching on [draft tokens, reference tokens]. BOS and EOS can be matched, but are not scored."""
    if min(similarity.shape) <= 2:
        return 0.0
    precision = similarity[1:-1].amax(dim=1).mean()
    recall = similarity[:, 1:-1].amax(dim=0).mean()
    return float(2 * precision * recall / (precision + recall))


def _embed_tokens(texts: Iterable[str], description: str) -> Iterator[tuple[str, torch.Tensor]]:
    """Each text with its unit vectors, [tokens, width]."""
    tokenizer, model = _load_model()
    # bfloat16 is five times as fast, and moves a score by about 0.001.
    use_bfloat16 = select_dtype(model.device) is torch.bfloat16
    ordered = sorted(texts, key=lambda text: (len(text), text))
    for start in tqdm(range(0, len(ordered), _BATCH_SIZE), desc=f"BERTScore, {description}", leave=False, disable=None):
        batch = ordered[start : start + _BATCH_SIZE]
        # RoBERTa tokenizes the first word differently without a leading space, which the published scores use.
        spaced = [f" {text}".rstrip() for text in batch]
        inputs = tokenizer(spaced, padding=True, truncation=True, return_tensors="pt")
        with torch.no_grad(), torch.autocast(model.device.type, torch.bfloat16, enabled=use_bfloat16):
            hidden = model(**inputs.to(model.device)).last_hidden_state
        vectors = torch.nn.functional.normalize(hidden.float(), dim=-1).cpu()
        for text, rows, length in zip(batch, vectors, inputs["attention_mask"].sum(dim=1).tolist(), strict=True):
            yield text, rows[:length]


@cache
def _load_model() -> tuple[Any, Any]:
    # Otherwise transformers prints a table of the unused weights.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    model = load_pretrained(AutoModel.from_pretrained, _MODEL, add_pooling_layer=False, dtype=torch.float32)
    logging.set_verbosity(verbosity)
    model.encoder.layer = model.encoder.layer[:_LAYER]
    return load_pretrained(AutoTokenizer.from_pretrained, _MODEL, "tokenizer.json"), model.to(select_device())

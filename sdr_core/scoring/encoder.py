"""Sentences to unit vectors, with a frozen all-mpnet-base-v2."""

import threading
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import batched
from typing import Any, Protocol

import numpy as np
from cachetools import LRUCache
lazy import torch
lazy from transformers import AutoModel, AutoTokenizer

lazy import sdr_core.acceleration as acceleration
lazy from sdr_core.hub import load_pretrained

MODEL = "sentence-transformers/all-mpnet-base-v2"
DIMENSIONS = 768
MAX_TOKENS = 384
CACHE_CAPACITY = 20_000
BATCH_SIZES = {"cpu": 32, "cuda": 256}


class Encoder(Protocol):
    """A `SentenceEncoder`, or a `Corpus`, which looks up the vectors of its own sentences."""

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return unit float32 rows, `[len(texts), DIMENSIONS]`."""
        ...


class SentenceEncoder:
    """A thread-safe encoder with an LRU cache. The model, torch and transformers load on the first miss.

    With `exact`, the weights stay in float32.
    """

    def __init__(self, exact: bool = False, capacity: int = CACHE_CAPACITY) -> None:
        self._exact = exact
        self._cache: LRUCache[str, np.ndarray] = LRUCache(capacity)
        # Also guards the tokenizer, which is not thread-safe.
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        with self._lock:
            vectors = {text: self._cache[text] for text in texts if text in self._cache}
            if missing := [text for text in dict.fromkeys(texts) if text not in vectors]:
                for text, vector in zip(missing, self._embed_texts(missing), strict=True):
                    vectors[text] = self._cache[text] = vector.copy()
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, DIMENSIONS)

    def load(self) -> None:
        """Load the model eagerly."""
        with self._lock:
            _ = self._model, self._tokenizer

    def clear_cache(self) -> None:
        with self._lock:
            self._cache.clear()

    @cached_property
    def _tokenizer(self) -> Any:
        return load_pretrained(AutoTokenizer.from_pretrained, MODEL, "tokenizer.json", model_max_length=MAX_TOKENS)

    @cached_property
    def _model(self) -> Any:
        with acceleration.guard_memory(), acceleration.all_cores():
            model = load_pretrained(AutoModel.from_pretrained, MODEL).to(acceleration.select_device())
            if not self._exact:
                _reduce_precision(model)
        return model

    def _embed_texts(self, texts: list[str]) -> np.ndarray:
        """The model's own mean pooling. Importing sentence-transformers for it would take a second and 100 MB."""
        device, vectors = self._model.device, np.empty((len(texts), DIMENSIONS), np.float32)
        by_length = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        with acceleration.all_cores(), torch.inference_mode(), torch.autocast(device.type, enabled=False):
            for rows in batched(by_length, BATCH_SIZES[device.type], strict=False):
                batch = [texts[row] for row in rows]
                inputs = self._tokenizer(batch, padding=True, truncation=True, return_tensors="pt").to(device)
                sums = (self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
                vectors[list(rows)] = torch.nn.functional.normalize(sums).cpu().numpy()
        return vectors


@cache
def get_default_encoder() -> SentenceEncoder:
    return SentenceEncoder()


@cache
def get_float32_encoder() -> SentenceEncoder:
    return SentenceEncoder(exact=True)


def _reduce_precision(model: Any) -> None:
    """Store the linear layers in 16 bits where that is faster. All other operations stay in float32 or wider."""
    dtype = acceleration.select_loading_dtype(model.device)
    if dtype is not torch.bfloat16:
        acceleration.optimize_for_inference(model, dtype)
        return
    names = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    for name in names:
        model.get_submodule(name).to(dtype)
    acceleration.optimize_for_inference(model)
    for name in names:
        # Padding changes the last bit of attention, and rounding to bfloat16 would amplify that. With attention in
        # float64, a vector is independent of its batch, so a seed reproduces a run.
        output_dtype = torch.float64 if name.endswith((".q", ".k", ".v")) else torch.float32
        model.get_submodule(name).register_forward_pre_hook(lambda _, inputs: inputs[0].to(dtype))
        model.get_submodule(name).register_forward_hook(lambda _, inputs, output, to=output_dtype: output.to(to))

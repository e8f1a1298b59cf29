"""`drafting --peer`: decoding 8 drafts, against llama.cpp with the same text weights at Q8_0 and 8 parallel sequences.

It needs two packages that SDR does not depend on. pip compiles the first for this processor:

    pip install --no-binary llama-cpp-python llama-cpp-python gguf

SDR's time is all of its generator: the vision encoder, prefill, sampling and the consistency check. llama.cpp has no
vision pass and no check. It prefills each shared prefix once, and decodes the tokens of SDR's unpruned drafts, so that
both sides produce the same number. Neither side includes the screener or scoring.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

import gguf
import llama_cpp
import numpy as np
import torch

from benchmarks.timing import summarize_seconds
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.run import Run
from sdr_core.generators.protocol import DeltaStream, GenerationRequest, Generator, Steps
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.chat_template import encode_prompt
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.settings import Policy, Settings

CONTEXT_TOKENS = 2048


def compare_with_peer(checkpoint: Checkpoint, drafter: Drafter, radiographs: Sequence[Radiograph]) -> dict[str, Any]:
    """The first of `radiographs` is the warm-up."""
    model, processor = checkpoint.load(torch.float32)
    generator, tokenizer = TimedGenerator(drafter.generator), processor.tokenizer
    seconds: dict[str, list[float]] = defaultdict(list)
    agreements = []
    with tempfile.TemporaryDirectory() as directory:
        write_gguf(model, Path(directory, "writer.gguf"))
        peer = LlamaCppDecoder(Path(directory, "writer.gguf"), len(model.lm_head.weight))
        for seed, radiograph in enumerate(radiographs):
            for name, policy in (("pruned", Policy.CLINICAL), ("unpruned", Policy.OFF)):
                settings = Settings(seed=seed, policy=policy)
                run = Run.of(replace(drafter, generator=generator).draft(radiograph, settings, override=True))
                seconds[name].append(generator.seconds)
            image = checkpoint.prepare_image(radiograph)
            prompts = [encode_prompt(processor, image, p)["input_ids"][0].tolist() for p in generator.prompts]
            drafts = [tokenizer.encode(draft.text, add_special_tokens=False) for draft in run.drafts]
            start = time.perf_counter()
            agreements.append(peer.decode_drafts(prompts, drafts))
            seconds["llama_cpp"].append(time.perf_counter() - start)
    medians = {name: median(times[1:]) for name, times in seconds.items()}
    return {
        "llama_cpp_python": llama_cpp.__version__,
        "films": len(radiographs) - 1,
        **{name: summarize_seconds(times[1:]) for name, times in seconds.items()},
        "peer_argmax_agreement": round(fmean(agreements), 2),
        "ratio_pruned": round(medians["llama_cpp"] / medians["pruned"], 2),
        "ratio": round(medians["llama_cpp"] / medians["unpruned"], 2),
    }


class TimedGenerator:
    """Records the prompts of the last run, and the time spent inside `generator`."""

    def __init__(self, generator: Generator) -> None:
        self._generator, self.info, self.seconds = generator, generator.info, 0.0

    def generate(
        self, radiograph: Radiograph, requests: Mapping[int, GenerationRequest], settings: Settings
    ) -> DeltaStream:
        self.prompts, self.seconds = [request.prompt for request in requests.values()], 0.0
        stream = self._generator.generate(radiograph, requests, settings)
        return replace(stream, steps=self._time_steps(stream.steps))

    def _time_steps(self, steps: Steps) -> Steps:
        start = time.perf_counter()
        for deltas in steps:
            self.seconds += time.perf_counter() - start
            yield deltas
            start = time.perf_counter()


class LlamaCppDecoder:
    def __init__(self, path: Path, vocab_size: int) -> None:
        llama_cpp.llama_backend_init()
        model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
        options = llama_cpp.llama_context_default_params()
        options.n_ctx, options.n_seq_max, options.kv_unified = CONTEXT_TOKENS, Settings.k, True
        options.n_threads = options.n_threads_batch = torch.get_num_threads()
        self._context, self._vocab_size = llama_cpp.llama_init_from_model(model, options), vocab_size
        self._batch = llama_cpp.llama_batch_init(CONTEXT_TOKENS, 0, Settings.k)

    def decode_drafts(self, prompts: Sequence[list[int]], drafts: Sequence[list[int]]) -> float:
        """Return how often the argmax is the draft's next token, which shows that the weights were converted right."""
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self._context), False)
        prefixes = defaultdict(list)
        for index, prompt in enumerate(prompts):
            for length in range(1, len(prompt) + 1):
                prefixes[tuple(prompt[:length])].append(index)
        self._run_batch([(p[-1], len(p) - 1, indices, list(p) in prompts) for p, indices in prefixes.items()])
        matches = []
        for step in range(max(map(len, drafts))):
            active = [index for index, draft in enumerate(drafts) if step < len(draft)]
            self._run_batch([(drafts[i][step], len(prompts[i]) + step, [i], True) for i in active])
            for row, index in enumerate(active):
                logits = np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(self._context, row), (self._vocab_size,))
                matches += [logits.argmax() == token for token in drafts[index][step + 1 : step + 2]]
        return fmean(matches)

    def _run_batch(self, rows: Sequence[tuple[int, int, list[int], bool]]) -> None:
        """Each row is (token, position, sequence indices, whether its logits are needed)."""
        batch = self._batch
        batch.n_tokens = len(rows)
        for row, (token, position, indices, needs_logits) in enumerate(rows):
            batch.token[row], batch.pos[row], batch.logits[row] = token, position, needs_logits
            batch.n_seq_id[row] = len(indices)
            for slot, index in enumerate(indices):
                batch.seq_id[row][slot] = index
        if status := llama_cpp.llama_decode(self._context, batch):
            raise RuntimeError(f"llama_decode returned {status}.")


def write_gguf(model: Any, path: Path) -> None:
    """Write the Llama text model of `model`, without a tokenizer."""
    config, writer = model.config.get_text_config(), gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONTEXT_TOKENS)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in {
        **model.get_decoder().state_dict(prefix="model."),
        "lm_head.weight": model.lm_head.weight,
    }.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates adjacent pairs of a head's channels, and transformers its two halves.
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        kind = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(
            names.get_name(name, [".weight"]), gguf.quantize(weight.detach().numpy(), kind), raw_dtype=kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

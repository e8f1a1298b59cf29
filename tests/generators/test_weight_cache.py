import os
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from sdr_core.engine.decoder import create_sequences
from sdr_core.engine.model_runner import ForwardRequest, run_forward
from sdr_core.engine.token_tree import TokenTree
from sdr_core.generators import writer_loader
from sdr_core.generators.weight_cache import MAX_FILES, WeightCache
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.quantization import Int8Linear
from tests.tiny_models import TEXT, TINY_MODELS, VISION

pytestmark = pytest.mark.skipif(
    "fbgemm" not in torch.backends.quantized.supported_engines, reason="int8 needs an x86 processor"
)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SDR_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def create_model(seed=0, width=64):
    torch.manual_seed(seed)
    return torch.nn.Sequential(torch.nn.Linear(width, 8))


def write_cache(base):
    cache = WeightCache(base, None, ())
    cache.write_tensors(torch.nn.Sequential(Int8Linear(base[0].weight)))
    return cache


def compute_logits(checkpoint):
    model, processor = writer_loader.load_writer(checkpoint, range(100, 400))
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8))
    image_input, sequences = create_sequences(model, processor, image, {0: "Report: none."}, 0, 0.0)
    batch = TokenTree(is_quantized=True).extend({0: sequences[0].prompt_tokens})
    return run_forward(model, [ForwardRequest(batch, image_input, batch.get_last_rows(0, 5))])[0]


@pytest.mark.parametrize("name", ["served", *TINY_MODELS])
def test_a_cached_writer_gives_the_same_logits_without_quantizing_again(name, tmp_path, monkeypatch):
    for config in (TEXT, VISION):
        monkeypatch.setitem(config, "hidden_size", 64)
    checkpoint = Checkpoint.open(TINY_MODELS[name](tmp_path / name) if name in TINY_MODELS else name)
    monkeypatch.setattr(writer_loader, "allows_approximation", lambda _: True)
    monkeypatch.setenv("SDR_DEVICE", "cpu")
    monkeypatch.setattr(writer_loader, "select_loading_dtype", lambda _: torch.float16)
    expected = compute_logits(checkpoint)
    monkeypatch.delattr("sdr_core.quantization._quantize_weight")
    assert np.isfinite(expected).all()
    assert np.array_equal(compute_logits(checkpoint), expected)


def test_the_key_depends_on_the_base_the_adapter_and_the_vocabulary(tmp_path):
    served = Checkpoint.open().adapter_directory
    changed = shutil.copytree(served, tmp_path / "adapter")
    assert WeightCache(create_model(), changed, [1]).path == WeightCache(create_model(), served, [1]).path
    with (changed / "adapter_model.safetensors").open("r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"\x01\x02")
    keys = [(0, served, [1]), (1, served, [1]), (0, changed, [1]), (0, served, [2])]
    assert len({WeightCache(create_model(seed), *rest).path for seed, *rest in keys}) == len(keys)


def test_the_key_depends_on_buffers_such_as_the_rotary_frequencies():
    models = [create_model(), create_model()]
    for value, model in enumerate(models):
        model.register_buffer("inv_freq", torch.full((4,), float(value)), persistent=False)
    assert WeightCache(models[0], None, ()).path != WeightCache(models[1], None, ()).path


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-99] + bytes(99), lambda _: b""])
def test_a_damaged_file_is_not_read(damage):
    cache = write_cache(create_model())
    assert cache.read_tensors().keys() == {"0.levels", "0.scales"}
    cache.path.write_bytes(damage(cache.path.read_bytes()))
    assert cache.read_tensors() == {}


def test_an_unwritable_cache_directory_is_no_error(cache_directory):
    cache_directory.touch()
    assert write_cache(create_model()).read_tensors() == {}


def test_a_model_with_a_float16_layer_is_not_cached():
    assert write_cache(create_model(width=66)).read_tensors() == {}


def test_only_the_newest_files_are_kept(cache_directory):
    paths = []
    for seed in range(MAX_FILES + 2):
        paths.append(write_cache(create_model(seed)).path)
        os.utime(paths[-1], (seed, seed))
    assert set(cache_directory.iterdir()) == set(paths[-MAX_FILES:])

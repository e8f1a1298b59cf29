import copy
import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from sdr_core import acceleration
from sdr_core.acceleration import (
    all_cores,
    guard_memory,
    optimize_for_inference,
    select_dtype,
    select_loading_dtype,
)
from sdr_core.errors import ResourceError
from sdr_core.packing import Float16Embedding, Float16Linear, PackedConvolution, PackedLinear, pack_convolutions
from sdr_core.quantization import HadamardInt8Linear, Int8Linear

CPU = torch.device("cpu")


@pytest.fixture
def cpu_without_bfloat16(monkeypatch):
    capabilities = {**torch.cpu.get_capabilities(), "avx512_bf16": False}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (select_dtype(CPU), 2e-2)])
def test_nested_linear_layers_are_prepacked_and_give_the_same_output(dtype, tolerance):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(24, 40), nn.LayerNorm(40), nn.Sequential(nn.Linear(40, 7, bias=False))).to(dtype)
    optimized = copy.deepcopy(module)
    optimize_for_inference(optimized)
    assert [type(optimized[0]), type(optimized[2][0])] == [PackedLinear, PackedLinear]
    assert not optimized.training
    strided = torch.randn(5, 2, 24, dtype=dtype).transpose(0, 1)
    torch.testing.assert_close(optimized(strided), module(strided), atol=tolerance, rtol=tolerance)


def test_without_bfloat16_weights_are_float16_and_arithmetic_is_float32(cpu_without_bfloat16):
    assert select_dtype(CPU) == torch.float32
    torch.manual_seed(0)
    module = nn.Sequential(nn.Embedding(20_000, 24), nn.LayerNorm(24), nn.Linear(24, 7)).to(select_loading_dtype(CPU))
    reference, ids = copy.deepcopy(module).float(), torch.tensor([[0, 5, 19_999]])
    optimize_for_inference(module)
    assert list(map(type, module)) == [Float16Embedding, nn.LayerNorm, Float16Linear]
    torch.testing.assert_close(module(ids), reference(ids))


def test_int8_tolerates_outlier_channels_and_is_independent_of_the_batch():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(128, 24), nn.Linear(24, 7))
    inputs = torch.randn(9, 128) * torch.logspace(-2, 2, 9)[:, None]
    inputs[:, 5] *= 50
    inputs[4] = 0
    module[0].weight.data[:, 5] /= 50
    expected, original_inputs = module[0](inputs), inputs.clone()
    optimize_for_inference(module, torch.int8)
    assert list(map(type, module)) == [HadamardInt8Linear, Float16Linear]
    outputs = module[0](inputs)
    assert ((outputs - expected).norm(dim=1) < 0.08 * expected.norm(dim=1)).all()
    assert torch.equal(outputs, torch.cat([module[0](row) for row in inputs.split(1)]))
    assert torch.equal(inputs, original_inputs)


@pytest.mark.parametrize("pair", [(1.0, 1.0), (-1.0, -1.0), (1.0, -1.0), (1.0, 0.0), (0.504, 0.496)])
def test_int8_does_not_saturate_on_extreme_weights_and_inputs(pair):
    weight, inputs = torch.tensor(pair).repeat(8, 32), torch.tensor([[1.0, 1.0], [1.0, -1.0]]).repeat(1, 32)
    torch.testing.assert_close(Int8Linear(weight)(inputs), inputs @ weight.T, atol=0.3, rtol=0.01)


def test_packed_convolutions_give_the_same_output_for_any_input_shape():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 16, 7, 2, 3, bias=False), nn.Conv2d(16, 16, 3, groups=16), nn.Conv2d(16, 4, 3, padding="same")
    module = nn.Sequential(*layers).requires_grad_(False)
    packed = copy.deepcopy(module)
    pack_convolutions(packed)
    assert list(map(type, packed)) == [PackedConvolution, PackedConvolution, nn.Conv2d]
    for images in (torch.randn(1, 3, 32, 32), torch.randn(2, 3, 20, 24)):
        torch.testing.assert_close(packed(images), module(images))


def test_threads_can_compute_again_after_their_openmp_workers_are_released():
    def compute_sum(_):
        with all_cores():
            return torch.ones(2**20).sum().item()

    assert sys.platform != "linux" or hasattr(ctypes.CDLL(None), "omp_pause_resource_all")
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(compute_sum, range(8))) == {2**20}


@pytest.mark.parametrize(("foreign_load", "expected"), [(0, 4), (0.2, 4), (0.9, 3), (2, 2), (4, 1)])
def test_cores_that_other_processes_use_are_not_free(monkeypatch, foreign_load, expected):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(acceleration, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(acceleration.os, "process_cpu_count", lambda: 4)
    monkeypatch.setattr(acceleration.CoreMonitor, "_read_foreign_seconds", lambda _: clock.now * foreign_load)
    monitor = acceleration.CoreMonitor()
    clock.now = 2.0
    assert monitor.count_free_cores() == expected


def test_all_cores_uses_only_the_free_cores_and_restores_the_thread_count(monkeypatch):
    monkeypatch.setattr(acceleration.CoreMonitor, "count_free_cores", lambda _: 2)
    original_count = torch.get_num_threads()
    torch.set_num_threads(3)
    with all_cores():
        limited_count = torch.get_num_threads()
    restored_count = torch.get_num_threads()
    torch.set_num_threads(original_count)
    assert (limited_count, restored_count) == (2, 3)


def test_only_a_failed_allocation_becomes_a_resource_error():
    with pytest.raises(ResourceError, match="host has too little free memory"), guard_memory():
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="must match"), guard_memory():
        torch.ones(2) + torch.ones(3)


def test_the_heap_is_trimmed_only_after_the_resident_set_has_grown(monkeypatch):
    calls, memory = [], SimpleNamespace(rss=1000)
    monkeypatch.setattr(acceleration, "_GLOBAL_SYMBOLS", SimpleNamespace(malloc_trim=calls.append))
    monkeypatch.setattr(acceleration.psutil.Process, "memory_info", lambda _: memory)
    trimmer, call_counts = acceleration.HeapTrimmer(), []
    for memory.rss, min_growth_bytes in ((1000, 100), (1099, 100), (1100, 100), (900, 0)):
        trimmer.trim(min_growth_bytes)
        call_counts.append(len(calls))
    assert call_counts == [1, 1, 2, 3]

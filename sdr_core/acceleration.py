"""Device and dtype selection, CPU thread and memory management, and weight prepacking."""

import ctypes
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import psutil
import torch
from torch import nn

from sdr_core.errors import InputError, ResourceError
from sdr_core.packing import pack_layer

_COMPUTE_LOCK = threading.RLock()
# Importing torch puts its OpenMP runtime in the global symbol table.
_GLOBAL_SYMBOLS = ctypes.CDLL(None) if sys.platform == "linux" else None
_OMP_PAUSE_SOFT = 1
_LOAD_WINDOW_SECONDS = 0.25
_TOLERATED_LOAD = 0.35
"""Other processes may use this fraction of a core before it counts as taken."""
_TOLERATED_GROWTH_BYTES = 2**26
"""A run reuses this much free heap. Trimming it would cost the next run 10,000 page faults."""

# oneDNN compiles 0.7 MB of code per matmul shape, and nearly every pass has a new row count. By default it caches
# 1,024 shapes, and PyTorch another 1,024 per thread.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
os.environ.setdefault("LRU_CACHE_CAPACITY", "16")


def select_device() -> torch.device:
    """The device that `SDR_DEVICE` names. `auto`, the default, is the GPU if it is usable, and otherwise the CPU."""
    requested = os.environ.get("SDR_DEVICE") or "auto"
    if requested not in ("auto", "cpu", "cuda"):
        raise InputError(f"SDR_DEVICE must be auto, cpu or cuda, got {requested!r}.")
    if requested == "cpu":
        return torch.device("cpu")
    error = _get_cuda_error()
    if error and requested == "cuda":
        raise InputError(f"The device cuda was requested, but {error}.")
    return torch.device("cpu" if error else "cuda")


def _get_cuda_error() -> str | None:
    """Why the current GPU is unusable, or None. `is_available` is true also for a GPU that torch has no kernels for."""
    if not torch.cuda.is_available():
        return "PyTorch finds no CUDA device"
    try:
        capability = torch.cuda.get_device_capability()
    except RuntimeError as error:
        return f"CUDA failed to initialize ({str(error).partition('\n')[0]})"
    # A ROCm build lists gfx targets, which have no such ordering.
    targets = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    for kind, major, minor in targets:
        # A cubin runs on later GPUs of its own major version, and PTX on every later GPU.
        if capability >= (int(major), int(minor)) and (kind == "compute" or capability[0] == int(major)):
            return None
    return f"this PyTorch build has no kernels for the GPU (sm_{capability[0]}{capability[1]})" if targets else None


def select_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False) and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if native else torch.float32


def select_loading_dtype(device: torch.device) -> torch.dtype:
    """The dtype to pass to `optimize_for_inference`: float16 on an x86 CPU without bfloat16."""
    x86 = torch.backends.mkldnn.is_available() and "fbgemm" in torch.backends.quantized.supported_engines
    dtype = select_dtype(device)
    return torch.float16 if device.type == "cpu" and x86 and dtype is torch.float32 else dtype


class CoreMonitor:
    """Measures how many of this process's cores are not taken by other processes."""

    def __init__(self) -> None:
        self._time, self._foreign_seconds = time.monotonic(), self._read_foreign_seconds()
        self._busy_count = 0

    def count_free_cores(self) -> int:
        if (elapsed := time.monotonic() - self._time) >= _LOAD_WINDOW_SECONDS:
            foreign_seconds = self._read_foreign_seconds()
            self._busy_count = math.ceil((foreign_seconds - self._foreign_seconds) / elapsed - _TOLERATED_LOAD)
            self._time, self._foreign_seconds = self._time + elapsed, foreign_seconds
        return max(1, (os.process_cpu_count() or 1) - self._busy_count)

    @staticmethod
    def _read_foreign_seconds() -> float:
        """The CPU time of other processes of normal priority. Only Linux has GNU OpenMP's spinning workers."""
        if sys.platform != "linux":
            return 0
        cores, times = os.sched_getaffinity(0), psutil.cpu_times(percpu=True)
        return sum(t.user + t.system for core, t in enumerate(times) if core in cores) - time.process_time()


_CORE_MONITOR = CoreMonitor()


@contextmanager
def all_cores() -> Iterator[None]:
    """Hold the process-wide compute lock, use only the free cores, and release this thread's OpenMP workers on exit.

    OpenMP workers spin at every barrier, so one that shares its core with another process stalls all the others.
    GNU OpenMP also keeps a team for every thread that has used it. With more than one team, even idle, workers sleep
    between operations, and waking them makes a decode step 1.5 times as long.
    """
    with _COMPUTE_LOCK, _limit_threads(_CORE_MONITOR.count_free_cores()):
        try:
            yield
        finally:
            if pause_openmp := getattr(_GLOBAL_SYMBOLS, "omp_pause_resource_all", None):
                pause_openmp(_OMP_PAUSE_SOFT)


@contextmanager
def _limit_threads(max_count: int) -> Iterator[None]:
    previous_count = torch.get_num_threads()
    with ExitStack() as stack:
        # `set_num_threads` clears oneDNN's cache, even if the count stays the same.
        if max_count < previous_count:
            torch.set_num_threads(max_count)
            stack.callback(torch.set_num_threads, previous_count)
        yield


class HeapTrimmer:
    """Returns free heap pages to the operating system. glibc otherwise retains each thread's peak."""

    def __init__(self) -> None:
        self._trimmed_bytes = 0

    def trim(self, min_growth_bytes: int = 0) -> None:
        """Does nothing if the resident set has grown by less than `min_growth_bytes` since the last trim."""
        trim_heap, process = getattr(_GLOBAL_SYMBOLS, "malloc_trim", None), psutil.Process()
        if trim_heap and (not min_growth_bytes or process.memory_info().rss >= self._trimmed_bytes + min_growth_bytes):
            trim_heap(0)
            self._trimmed_bytes = process.memory_info().rss


release_memory = HeapTrimmer().trim


@contextmanager
def guard_memory() -> Iterator[None]:
    """Raise `ResourceError` for a failed allocation, and call `release_memory` on exit."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        is_gpu = isinstance(error, torch.OutOfMemoryError)
        # PyTorch's CPU allocator raises a plain RuntimeError.
        if not (is_gpu or isinstance(error, MemoryError) or "allocate memory" in str(error)):
            raise
        raise ResourceError(
            f"The {'GPU' if is_gpu else 'host'} has too little free memory: use a smaller model or k, or an endpoint."
        ) from error
    finally:
        release_memory(_TOLERATED_GROWTH_BYTES)


def map_on_cores[Item](function: Callable[[Item], None], items: Iterable[Item]) -> None:
    """Call `function` on up to four items at once, for serial operations such as prepacking."""
    # New threads inherit the limit of one OpenMP thread.
    with all_cores(), ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool, _limit_threads(1):
        for _ in pool.map(function, items):
            release_memory(_TOLERATED_GROWTH_BYTES)


def optimize_for_inference(module: nn.Module, weight_dtype: torch.dtype | None = None) -> None:
    """Prepack the weights of `module` in place. Afterwards it cannot be trained, cast or moved to another device.

    `weight_dtype` defaults to each layer's own dtype. On a CPU, float16 and int8 weights imply float32 activations.
    """
    module.eval().requires_grad_(False)
    if not torch.backends.mkldnn.is_available():
        return

    def replace_layer(name: str) -> None:
        layer: Any = module.get_submodule(name)
        module.set_submodule(name, pack_layer(layer, weight_dtype or layer.weight.dtype))

    names = [n for n, m in module.named_modules() if type(m) in (nn.Linear, nn.Embedding) and not m.weight.is_cuda]
    map_on_cores(replace_layer, names)
    # While any weight is a view of the memory-mapped file, all of the file stays in memory beside its packed copy.
    for parameter in module.parameters():
        if parameter.is_cpu:
            is_compressed = (weight_dtype or parameter.dtype) in (torch.float16, torch.int8)
            parameter.data = parameter.data.to(torch.float32 if is_compressed else parameter.dtype, copy=True)
    release_memory()

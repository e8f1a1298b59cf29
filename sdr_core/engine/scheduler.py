"""Continuous batching: concurrent requests share one forward pass, which reads the weights once."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedModel

from sdr_core.acceleration import all_cores
from sdr_core.engine.model_runner import ForwardRequest, run_forward

BATCH_TIMEOUT_SECONDS = 0.05
"""How long a pass waits for the callers of the previous pass to submit their next requests."""

type PendingRequest = tuple[ForwardRequest, Future[NDArray[np.float32]]]


class BatchScheduler:
    """Runs all queued requests on one worker thread."""

    def __init__(self, model: PreTrainedModel) -> None:
        self._model = model
        self._worker = ThreadPoolExecutor(1, "sdr-model")
        self._condition = threading.Condition()
        self._queue: list[PendingRequest] = []
        self._expected_count, self._deadline = 0, 0.0

    def run(self, request: ForwardRequest) -> NDArray[np.float32]:
        future: Future[NDArray[np.float32]] = Future()
        with self._condition:
            self._queue.append((request, future))
            self._condition.notify()
            if len(self._queue) == 1:
                self._worker.submit(self._drain_queue)
        return future.result()

    def _drain_queue(self) -> None:
        with self._condition:
            timeout = self._deadline - time.monotonic()
            self._condition.wait_for(lambda: len(self._queue) >= self._expected_count, timeout)
            queue, self._queue = self._queue, []
        prefill_batches = [[pending] for pending in queue if pending[0].is_prefill]
        decode_batch = [pending for pending in queue if not pending[0].is_prefill]
        for batch in filter(None, [*prefill_batches, decode_batch]):
            self._run_batch(batch)
        self._expected_count, self._deadline = len(queue), time.monotonic() + BATCH_TIMEOUT_SECONDS

    def _run_batch(self, batch: list[PendingRequest]) -> None:
        requests, futures = zip(*batch, strict=True)
        try:
            with all_cores():
                for future, logits in zip(futures, run_forward(self._model, requests), strict=True):
                    future.set_result(logits)
        except Exception as error:
            for future in futures:
                future.set_exception(error)

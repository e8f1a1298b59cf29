"""A generator for servers that implement OpenAI's chat completions API, with one connection for each draft."""

import asyncio
import base64
import io
import queue
import random
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anyio
import httpx2
import openai

from sdr_core.generators.chat_stream import ChatStreamParser
from sdr_core.generators.checking import DraftChecker
from sdr_core.generators.protocol import DeltaStream, GenerationRequest, ModelInfo, Steps, TextDelta
from sdr_core.generators.providers import Endpoint, Failure
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.settings import Settings

MAX_IMAGE_SIZE = 1024
BACKOFF_SECONDS = (1.0, 2.0, 4.0)
_RETRY_GRACE_SECONDS = 30
_USAGE_TIMEOUT_SECONDS = 1
_IDLE_STEP_SECONDS = 0.5
_UNSUPPORTED = re.compile("unsupported|unknown|unexpected|unrecognized|extra_forbidden", re.IGNORECASE)


def encode_request_image(radiograph: Radiograph) -> bytes:
    """The film exactly as it is sent: 8-bit pixels, scaled down to `MAX_IMAGE_SIZE`, and no metadata."""
    png = io.BytesIO()
    radiograph.resize_to_fit(MAX_IMAGE_SIZE).save(png, "PNG")
    return png.getvalue()


class EndpointGenerator:
    def __init__(self, endpoint: Endpoint, findings_first: bool = False) -> None:
        self.endpoint = endpoint
        self.info = ModelInfo(endpoint.name, endpoint.destination, findings_first)

    def generate(
        self, radiograph: Radiograph, requests: Mapping[int, GenerationRequest], settings: Settings
    ) -> DeltaStream:
        if any(request.prefix for request in requests.values()):
            raise ValueError("The chat completions API does not support GenerationRequest.prefix.")
        image_url = "data:image/png;base64," + base64.b64encode(encode_request_image(radiograph)).decode()
        session = _Session(self.endpoint, image_url, requests, settings)
        return DeltaStream(session.generate_steps(), session.abort)


class _Session:
    """The requests of one run. They are tasks on a background event loop, which unlike threads are cancellable."""

    def __init__(
        self, endpoint: Endpoint, image_url: str, requests: Mapping[int, GenerationRequest], settings: Settings
    ) -> None:
        self._endpoint, self._image_url, self._requests, self._settings = endpoint, image_url, requests, settings
        self._running = set(requests)
        self._aborts: asyncio.Queue[int] = asyncio.Queue()
        self._deltas: queue.SimpleQueue[TextDelta | Exception] = queue.SimpleQueue()
        self._timeouts: dict[int, anyio.CancelScope] = {}

    def generate_steps(self) -> Steps:
        """A step has all deltas since the previous one. An idle step has an empty delta, so the caller can cancel."""
        checkers = {index: DraftChecker(request.cue) for index, request in self._requests.items()}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=lambda: asyncio.run(self._run(), loop_factory=lambda: self._loop), daemon=True).start()
        try:
            while self._running:
                step = [checkers[d.draft].check_delta(d) for d in self._receive_deltas() if d.draft in self._running]
                for index in [delta.draft for delta in step if delta.end]:
                    self.abort(index)
                yield step or [TextDelta(min(self._running), "", 0)]
        finally:
            for index in list(self._running):
                self.abort(index)

    def abort(self, index: int) -> None:
        if index in self._running:
            self._running.remove(index)
            # The event loop is already closed if `_run` failed.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._aborts.put_nowait, index)

    def _receive_deltas(self) -> list[TextDelta]:
        """The queued deltas, merged by draft. Waits up to `_IDLE_STEP_SECONDS` for the first."""
        merged: dict[int, TextDelta] = {}
        with suppress(queue.Empty):
            while True:
                delta = self._deltas.get(block=not merged, timeout=_IDLE_STEP_SECONDS)
                if isinstance(delta, Exception):
                    raise delta
                if previous := merged.get(delta.draft):
                    delta = replace(delta, text=previous.text + delta.text, tokens=previous.tokens + delta.tokens)
                merged[delta.draft] = delta
        return [merged[index] for index in sorted(merged)]

    async def _run(self) -> None:
        self._reset_timeouts()
        scopes = {index: anyio.CancelScope() for index in self._requests}
        try:
            options = self._endpoint.build_client_options(openai.DefaultAsyncHttpxClient)
            client = openai.AsyncOpenAI(**options, timeout=openai.Timeout(None, connect=10))
            async with client, anyio.create_task_group() as tasks:
                for index, scope in scopes.items():
                    tasks.start_soon(self._request_draft, client, scope, index)
                while scopes:
                    scopes.pop(await self._aborts.get()).cancel()
        except Exception as error:
            self._deltas.put(error)

    async def _request_draft(self, client: openai.AsyncOpenAI, scope: anyio.CancelScope, index: int) -> None:
        """Retries transient failures that occur before any text."""
        seed = random.Random(self._settings.seed).sample(range(2**31), self._settings.k)[index]
        parameters, backoff = self._endpoint.build_parameters(self._settings, seed), list(BACKOFF_SECONDS)
        with scope:
            while True:
                parser = ChatStreamParser(index)
                try:
                    failure = await self._read_response(client, parameters, parser)
                except (openai.APIError, httpx2.TransportError, OSError) as error:
                    if (supported := _remove_unsupported(parameters, error)) != parameters:
                        parameters = supported
                        continue
                    failure = self._endpoint.classify_error(error)
                if parser.text or parser.finish_reason or parser.should_abort or not (failure.is_transient and backoff):
                    break
                # Without jitter, the K requests would hit a rate limit together again.
                delay = failure.retry_after_seconds + backoff.pop(0) * random.uniform(0.5, 1.5)
                if anyio.current_time() + delay > self._deadline + _RETRY_GRACE_SECONDS:
                    break
                await anyio.sleep(delay)
            delta = parser.close(failure.message)
            self._deltas.put(
                replace(delta, is_server_error=delta.error == failure.message and not failure.is_input_error)
            )

    async def _read_response(self, client: openai.AsyncOpenAI, parameters: dict, parser: ChatStreamParser) -> Failure:
        """Returns the failure that applies if `parser` then has no finish reason."""
        server, timeout, index = f"The server at {self._endpoint.host}", self._endpoint.timeout, parser.draft_index
        image = {"type": "image_url", "image_url": {"url": self._image_url}}
        messages: Any = [{"role": "user", "content": [image, {"type": "text", "text": self._requests[index].prompt}]}]
        with anyio.move_on_after(timeout) as self._timeouts[index]:
            async with await client.chat.completions.create(
                model=self._endpoint.model, messages=messages, stream=True, extra_body=parameters
            ) as chunks:
                try:
                    async for chunk in chunks:
                        if delta := parser.parse_chunk(chunk):
                            self._deltas.put(delta)
                            self._reset_timeouts()
                        if parser.should_abort:
                            break
                        if parser.finish_reason and (scope := self._timeouts.pop(index, None)):
                            scope.deadline = anyio.current_time() + _USAGE_TIMEOUT_SECONDS
                except AttributeError, LookupError, TypeError, ValueError:
                    return Failure(f"{server} sent a response that is not a chat completion.")
            return Failure(f"{server} ended its response before the model had finished.", is_transient=True)
        return Failure(f"{server} timed out: it sent no token for {timeout:g} seconds.", is_transient=True)

    def _reset_timeouts(self) -> None:
        """Any token resets every draft's timeout, since some servers process one request at a time."""
        self._deadline = anyio.current_time() + self._endpoint.timeout
        for scope in self._timeouts.values():
            scope.deadline = self._deadline


def _remove_unsupported(parameters: dict[str, object], error: Exception) -> dict[str, object]:
    """`parameters` without those that `error` rejects. Behind a gateway, the model name does not determine them."""
    body = str(error.body) if isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError) else ""
    if not _UNSUPPORTED.search(body):
        return parameters
    supported = {name: value for name, value in parameters.items() if not re.search(rf"\b{name}\b", body)}
    if "max_tokens" in parameters.keys() - supported.keys():
        supported["max_completion_tokens"] = parameters["max_tokens"]
    return supported

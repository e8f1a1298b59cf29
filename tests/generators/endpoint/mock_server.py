"""A mock chat server on loopback that imitates each provider, and records client disconnections.

A reply is an `HttpResponse`, or a list to stream: chunks, raw bytes, pauses in seconds, `HANG` and `DISCONNECT`.
"""

import json
import re
import select
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sdr_core.generators.protocol import GenerationRequest

REPORT = "Findings: The heart is enlarged. There is no pleural effusion.\nImpression: Cardiomegaly."
HANG = 60.0
DISCONNECT = object()


@dataclass
class HttpResponse:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    disconnected: threading.Event = field(default_factory=threading.Event)

    @property
    def prompt(self):
        return self.body["messages"][0]["content"][1]["text"]


def create_requests(count):
    """Each prompt is its draft's index, so that the server can distinguish the drafts."""
    return {index: GenerationRequest(str(index)) for index in range(count)}


def create_chunk(content=None, finish=None, usage=None, **delta):
    choice = {"index": 0, "delta": {"content": content, **delta}, "finish_reason": finish}
    return {"id": "1", "object": "chat.completion.chunk", "choices": [choice], "usage": usage}


def create_word_chunks(text, pause=0.0):
    return [item for word in re.findall(r"\s*\S+", text) for item in (create_chunk(word), pause)]


def create_reply(text=REPORT, finish="stop", pause=0.0):
    return [create_chunk("", role="assistant"), *create_word_chunks(text, pause), create_chunk(finish=finish)]


def create_usage(completion, reasoning_tokens=0):
    return {"prompt_tokens": 900, "completion_tokens": completion, "total_tokens": 900 + completion + reasoning_tokens}


def create_openai_error(status, message, code, **headers):
    return HttpResponse(status, {"error": {"message": message, "type": "invalid_request_error", "code": code}}, headers)


def create_gemini_error(status, message, *details):
    return HttpResponse(status, [{"error": {"code": status, "message": message, "details": list(details)}}])


def create_gemini_quota_error(period, delay):
    return create_gemini_error(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    )


def reply_as_gpt_4o(request, reasoning_tokens=0):
    usage_chunks = (
        [{"choices": [], "usage": create_usage(21 + reasoning_tokens)}] if "stream_options" in request.body else []
    )
    return [{"choices": []}, *create_reply(), *usage_chunks]


def reply_as_gpt_5(request):
    if "max_tokens" in request.body:
        message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return create_openai_error(400, message, "unsupported_parameter")
    if request.body.get("temperature", 1) != 1:
        return create_openai_error(
            400, "Unsupported value: 'temperature' takes only the default (1).", "unsupported_value"
        )
    reasoning = 400 if request.body.get("reasoning_effort") == "low" else 1500
    if (budget := request.body["max_completion_tokens"]) <= reasoning:
        return [*create_reply("", "length"), {"choices": [], "usage": create_usage(budget)}]
    return reply_as_gpt_4o(request, reasoning_tokens=reasoning)


def reply_as_gemini(request):
    for name in sorted(request.body.keys() & {"seed", "store", "random_seed"}):
        return create_gemini_error(400, f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')
    return [
        create_chunk(REPORT[:40], usage=create_usage(9, reasoning_tokens=100)),
        create_chunk(REPORT[40:], "stop", create_usage(21, reasoning_tokens=100)),
    ]


def reply_as_mistral(request):
    extra = request.body.keys() - {"model", "messages", "stream", "temperature", "max_tokens", "random_seed"}
    if extra:
        detail = [
            {"type": "extra_forbidden", "loc": ["body", n], "msg": "Extra inputs are not permitted"} for n in extra
        ]
        return HttpResponse(422, {"object": "error", "message": {"detail": detail}, "type": "invalid_request_error"})
    return [*create_word_chunks(REPORT), create_chunk("", "stop", create_usage(21))]


def reply_in_sequence(*replies):
    """Each request gets the next reply, and the last one repeats."""
    remaining = list(replies)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._record_request({})
        models = self.server.models
        self._send_body(
            models if isinstance(models, HttpResponse) else HttpResponse(200, {"data": [{"id": m} for m in models]})
        )

    def do_POST(self):
        request = self._record_request(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reply = self.server.reply(request)
        if isinstance(reply, HttpResponse):
            return self._send_body(reply)
        self.close_connection = True
        self._send_headers(
            200, {"content-type": "text/event-stream", "transfer-encoding": "chunked", "connection": "close"}
        )
        try:
            return self._stream(reply)
        except ConnectionError:
            return request.disconnected.set()

    def _record_request(self, body):
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        return request

    def _send_headers(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def _send_body(self, reply):
        is_text = isinstance(reply.body, str)
        data = (reply.body if is_text else json.dumps(reply.body)).encode()
        content_type = "text/html" if is_text else "application/json"
        self._send_headers(reply.status, {"content-type": content_type, "content-length": len(data), **reply.headers})
        self.wfile.write(data)

    def _stream(self, items):
        for item in items:
            if item is DISCONNECT:
                return
            if not isinstance(item, float):
                self._send(b"data: %s\n\n" % (item if isinstance(item, bytes) else json.dumps(item).encode()))
            elif select.select([self.connection], [], [], item)[0]:
                raise ConnectionError
        self._send(b"data: [DONE]\n\n")
        self._send(b"")

    def _send(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = reply_as_gpt_4o
        self.models = ["only-model"]
        self.requests = []


@contextmanager
def run_server():
    with MockServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

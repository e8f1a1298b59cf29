import itertools
import socket

import pytest

from sdr_core import limits
from sdr_core.generators.protocol import DraftStatus
from sdr_core.generators.providers import resolve_endpoint
from tests.generators.endpoint import mock_server
from tests.generators.endpoint.mock_server import (
    DISCONNECT,
    HANG,
    REPORT,
    HttpResponse,
    create_chunk,
    create_gemini_error,
    create_gemini_quota_error,
    create_openai_error,
    create_reply,
    create_word_chunks,
    reply_in_sequence,
)

OPENING = "Findings: The heart is enlarged. There is"
TRANSIENT_FAILURES = [
    (create_openai_error(429, "Rate limit reached.", "rate_limit_exceeded", retry_after=0), "rate limit"),
    (create_gemini_quota_error("Minute", "0.01s"), "rate limit"),
    (create_gemini_error(503, "The model is overloaded."), "returned 503: The model is overloaded"),
    (HttpResponse(502, "<h1>Bad\n\x1bGateway</h1>"), "returned 502: <h1>Bad Gateway"),
    ([create_chunk("", role="assistant"), DISCONNECT], "closed the connection"),
    (HttpResponse(500, "Half a bo", {"content-length": 99, "connection": "close"}), "closed the connection"),
    ([{"error": "Out of memory"}], "Out of memory"),
    ([], "ended its response"),
]


@pytest.mark.parametrize(("failure", "_"), TRANSIENT_FAILURES)
def test_a_transient_failure_is_retried(server, generate_drafts, failure, _):
    server.reply = reply_in_sequence(failure, failure, create_reply())
    (draft,) = generate_drafts()
    assert (draft.text, draft.end, draft.error) == (REPORT, DraftStatus.COMPLETE, None)


@pytest.mark.parametrize(("failure", "cause"), TRANSIENT_FAILURES)
def test_retries_end_with_the_cause(server, generate_drafts, failure, cause):
    server.reply = reply_in_sequence(failure)
    (draft,) = generate_drafts()
    assert (draft.end, len(server.requests)) == (DraftStatus.TRUNCATED, 4)
    assert cause in draft.error


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (
            create_openai_error(401, "Incorrect API key provided.", "invalid_api_key"),
            "rejected the API key in SDR_API_KEY",
        ),
        (create_gemini_error(400, "API key not valid. Please pass a valid API key."), "rejected the API key"),
        (create_openai_error(429, "You exceeded your current quota.", "insufficient_quota"), "quota is exhausted"),
        (create_gemini_quota_error("Day", "3s"), "quota is exhausted"),
        (create_gemini_quota_error("Minute", "900s"), "rate limit"),
        (create_openai_error(429, "Rate limit reached.", "rate_limit_exceeded", retry_after=900), "rate limit"),
        (create_openai_error(404, "The model `x` does not exist.", "model_not_found"), "does not exist"),
        (create_openai_error(400, "Unsupported image.", "image_parse_error"), "Unsupported image"),
        (
            HttpResponse(422, {"message": {"detail": [{"loc": ["body", "temperature"], "msg": "Too high"}]}}),
            "temperature",
        ),
        ([b"{not json"], "not a chat completion"),
        ([b"7"], "not a chat completion"),
        ([create_chunk(7)], "not a chat completion"),
        (create_reply(""), "empty"),
        (create_reply("", "content_filter"), "content filter"),
        ([create_chunk(refusal="I'm sorry."), create_chunk(finish="stop")], "declined"),
        (create_reply("I'm sorry, I can't help with that."), "declined"),
    ],
)
def test_a_permanent_failure_is_reported_and_not_retried(server, generate_drafts, monkeypatch, failure, cause):
    monkeypatch.setenv("SDR_API_KEY", "k")
    server.reply = reply_in_sequence(failure)
    (draft,) = generate_drafts()
    assert (draft.text, draft.end, len(server.requests)) == ("", DraftStatus.TRUNCATED, 1)
    assert cause in draft.error


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ([DISCONNECT], "closed the connection"),
        ([], "before the model had finished"),
        ([{"error": {"message": "Engine died"}}], "Engine died"),
        ([create_chunk(finish="error")], "stopped the draft"),
        ([create_chunk(finish="length")], "token limit"),
        ([create_chunk(finish="content_filter")], "content filter"),
    ],
)
def test_a_failed_draft_keeps_its_text_and_does_not_affect_the_others(server, generate_drafts, ending, cause):
    server.reply = lambda request: [*create_word_chunks(OPENING), *ending] if request.prompt == "0" else create_reply()
    broken, complete = generate_drafts(k=2)
    assert (broken.text, broken.end, complete.end, len(server.requests)) == (OPENING, "truncated", "complete", 2)
    assert cause in broken.error


@pytest.mark.parametrize("failure", [DISCONNECT, HANG])
def test_a_failure_after_the_finish_reason_is_ignored(server, generate_drafts, failure):
    server.reply = reply_in_sequence([*create_reply(), failure])
    assert generate_drafts()[0].end is DraftStatus.COMPLETE


def test_a_timeout_is_retried_only_before_any_text(server, generate_drafts):
    server.reply = reply_in_sequence([HANG], [*create_word_chunks(OPENING), HANG])
    (draft,) = generate_drafts(timeout=1.5)
    assert (draft.text, draft.end, len(server.requests)) == (OPENING, DraftStatus.TRUNCATED, 2)
    assert "timed out" in draft.error
    assert all(request.disconnected.wait(10) for request in server.requests)


def test_a_queued_request_does_not_time_out_while_another_streams(server, generate_drafts):
    server.reply = lambda request: create_reply(pause=0.2) if request.prompt == "0" else [2.5, *create_reply()]
    assert [draft.end for draft in generate_drafts(k=2, timeout=1.5)] == [DraftStatus.COMPLETE] * 2
    assert len(server.requests) == 2


def test_a_server_that_is_not_running_is_named(generate_drafts):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert f"{host} could not be reached" in generate_drafts(resolve_endpoint("m", f"http://{host}"))[0].error


def test_reasoning_that_uses_up_the_tokens_is_named_and_counted(server, generate_drafts):
    server.reply = mock_server.reply_as_gpt_5
    (draft,) = generate_drafts(resolve_endpoint("gpt-5-mini", server.url), max_tokens=100)
    assert (draft.text, draft.end, draft.tokens) == ("", DraftStatus.TRUNCATED, 100)
    assert "reasoning" in draft.error


def test_an_unbounded_response_is_truncated(server, generate_drafts):
    server.reply = lambda request: itertools.cycle([create_chunk("The heart is enlarged. " * 20), 0.0])
    (draft,) = generate_drafts()
    assert (len(draft.text), draft.end) == (limits.REPORT_CHARACTERS, DraftStatus.TRUNCATED)
    assert server.requests[0].disconnected.wait(10)

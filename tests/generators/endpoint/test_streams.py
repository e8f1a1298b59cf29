import pytest

from sdr_core.generators.endpoint import EndpointGenerator
from sdr_core.generators.protocol import DraftStatus
from sdr_core.generators.providers import resolve_endpoint
from sdr_core.settings import Settings
from tests.generators.endpoint.mock_server import (
    HANG,
    REPORT,
    create_chunk,
    create_reply,
    create_requests,
    create_usage,
    create_word_chunks,
    reply_in_sequence,
)


@pytest.fixture
def stalled(server, film):
    """A stream of three drafts that are blocked on the server, and the request of each."""
    server.reply = lambda request: (
        [*create_word_chunks("Findings: No effusion. The"), HANG] if request.prompt != "2" else [HANG]
    )
    stream = EndpointGenerator(resolve_endpoint("m", server.url)).generate(film, create_requests(3), Settings(k=3))
    received = set()
    while len(received) < 2 or len(server.requests) < 3:
        received |= {delta.draft for delta in next(stream.steps) if delta.text.endswith("The")}
    yield stream, sorted(server.requests, key=lambda request: request.prompt)
    stream.steps.close()


@pytest.mark.parametrize("index", [0, 2])
def test_abort_closes_the_connection_before_the_next_step(stalled, index):
    stream, requests = stalled
    stream.abort(index)
    assert requests[index].disconnected.wait(10)
    assert index not in {delta.draft for delta in next(stream.steps)}
    assert not requests[1].disconnected.is_set()


def test_closing_the_stream_closes_every_connection(stalled):
    stream, requests = stalled
    stream.steps.close()
    assert all(request.disconnected.wait(10) for request in requests)


def test_the_stream_ends_when_every_draft_is_aborted(stalled):
    stream, _ = stalled
    for index in range(3):
        stream.abort(index)
    assert list(stream.steps) == []


def test_tokens_are_estimated_without_usage(server, generate_drafts):
    server.reply = reply_in_sequence(
        [
            create_chunk("Findings"),
            create_chunk(":"),
            create_chunk(" No pleural effusion."),
            create_chunk(finish="stop"),
        ]
    )
    assert generate_drafts()[0].tokens == 6


def test_usage_corrects_the_estimate(server, generate_drafts):
    server.reply = reply_in_sequence([*create_reply(), {"choices": None, "usage": create_usage(5)}])
    assert generate_drafts()[0].tokens == 5


@pytest.mark.parametrize(
    "reasoning",
    [
        create_chunk(reasoning_content="Perhaps a pneumothorax."),
        create_chunk(reasoning="Perhaps a pneumothorax."),
        create_chunk([{"type": "thinking", "thinking": [{"type": "text", "text": "Perhaps a pneumothorax."}]}]),
    ],
)
def test_reasoning_is_no_part_of_the_report(server, generate_drafts, reasoning):
    server.reply = reply_in_sequence(
        [reasoning, create_chunk([{"type": "text", "text": REPORT}]), create_chunk(finish="stop")]
    )
    (draft,) = generate_drafts()
    assert (draft.text, draft.end) == (REPORT, DraftStatus.COMPLETE)

"""Whole runs against the mock server: the generator, the loop and the corpus together."""

import shutil

import pytest

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.prompts import PromptBuilder
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError, ServiceError
from sdr_core.generators.endpoint import EndpointGenerator
from sdr_core.generators.providers import resolve_endpoint
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.modeling.cue import Cue, CuedFinding
from sdr_core.reports.parser import parse_report
from sdr_core.settings import Settings
from tests.generators.endpoint.mock_server import (
    DISCONNECT,
    HANG,
    REPORT,
    HttpResponse,
    create_reply,
    create_word_chunks,
    reply_in_sequence,
)

NORMAL = "Findings: Both lungs are clear.\nImpression: Normal chest."
MARKDOWN = """Here is the draft.

### **Findings**
* The heart is **enlarged**.
* There is no pleural effusion.

### **Impression**
1. Cardiomegaly.
"""


@pytest.fixture(scope="module")
def corpus():
    return Corpus.build({"1": parse_report(REPORT), "2": parse_report(NORMAL)}, "two reports")


class IndexPromptBuilder(PromptBuilder):
    """Each prompt is its draft's index."""

    def __init__(self):
        self.template, self.is_checked = "$cue", False

    def sample_cues(self, radiograph, settings):
        return [Cue((CuedFinding(str(index)),)) for index in range(settings.k)]


@pytest.fixture
def stream_events(server, film, corpus):
    drafter = Drafter(EndpointGenerator(resolve_endpoint("m", server.url)), corpus, IndexPromptBuilder())
    return lambda k: drafter.draft(film, Settings(k=k, seed=0), override=True)


@pytest.mark.parametrize("heading", ["Findings: ", ""])
def test_off_topic_drafts_are_disconnected_after_two_sentences(server, stream_events, heading):
    off_topic = [*create_word_chunks(f"{heading}The invoice is overdue. Pack an umbrella. The"), HANG]
    server.reply = lambda request: off_topic if int(request.prompt) < 4 else create_reply(pause=0.01)
    pruned = set()
    for event in stream_events(8):
        if event.kind == "pruned" and event.reason == "threshold":
            assert next(r for r in server.requests if int(r.prompt) == event.draft).disconnected.wait(10)
            pruned.add(event.draft)
    assert pruned == {0, 1, 2, 3}


def test_a_run_can_be_stopped_while_the_server_is_silent(server, stream_events):
    server.reply = reply_in_sequence([HANG])
    run = stream_events(2)
    while len(server.requests) < 2:
        assert next(run).kind in ("started", "text")
    run.close()
    assert all(request.disconnected.wait(10) for request in server.requests)


def test_both_sections_parse_from_markdown(server, stream_events):
    server.reply = reply_in_sequence(create_reply(MARKDOWN))
    assert Run.of(stream_events(1)).winner.report == parse_report(REPORT)


def test_a_complete_draft_wins_over_truncated_ones(server, stream_events):
    replies = [
        [*create_word_chunks(REPORT), DISCONNECT],
        create_reply(REPORT, "length"),
        HttpResponse(500),
        create_reply(NORMAL),
    ]
    server.reply = lambda request: replies[int(request.prompt)]
    assert Run.of(stream_events(4)).winner.report == parse_report(NORMAL)


@pytest.mark.parametrize(
    ("reply", "error_type", "cause"),
    [
        (HttpResponse(401), InputError, "API key"),
        (create_reply("I can't help with that."), InputError, "declined"),
        (HttpResponse(503), ServiceError, "returned 503"),
    ],
)
def test_a_run_with_no_sentence_raises_the_cause(server, stream_events, reply, error_type, cause):
    server.reply = reply_in_sequence(reply)
    with pytest.raises(error_type, match=cause):
        list(stream_events(2))


@pytest.mark.parametrize("is_copy", [False, True])
def test_the_consistency_check_applies_to_the_served_adapter_behind_an_endpoint(server, corpus, tmp_path, is_copy):
    prompt = Checkpoint.open().template
    prompt = shutil.copy(prompt, tmp_path / "mine.txt") if is_copy else prompt
    server.reply = reply_in_sequence(create_reply(NORMAL))
    drafter = Drafter.load("sdr", endpoint=server.url, prompt=prompt, corpus=corpus)
    with pytest.raises(InputError, match="consistency check ended the draft: its next sentence denies"):
        list(drafter.draft(load_radiograph(sample_film()), Settings(k=2)))


def test_another_model_is_not_checked_and_its_denials_are_marked(server, corpus, tmp_path):
    (tmp_path / "prompt.txt").write_text("Report $cue, and deny $ruled_out.")
    server.reply = reply_in_sequence(create_reply(REPORT))
    drafter = Drafter.load("other", endpoint=server.url, prompt=tmp_path / "prompt.txt", corpus=corpus)
    run = Run.of(drafter.draft(load_radiograph(sample_film()), Settings(k=1)))
    assert "$" not in server.requests[0].prompt
    assert [sentence.unchecked for sentence in run.winner.sentences] == [(), ("effusion",), ()]
    assert "effusion" in run.selected.not_assessed
    assert "cardiomegaly" not in run.selected.not_assessed

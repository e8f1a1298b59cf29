"""The responses here are model-written."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk

from sdr_core.generators.chat_stream import REFUSAL_MESSAGE, ChatStreamParser
from tests.generators.endpoint.mock_server import REPORT, create_chunk

REFUSALS = [
    "I'm sorry, I can't assist with that.",
    "I\u2019m unable to interpret medical images. Please consult a radiologist.",
    "Sorry, can't help with that",
    "Thank you for sharing this. Unfortunately, I cannot analyze X-rays.",
    "As an AI language model, I do not have the ability to read radiographs.",
    "I am not a doctor and cannot provide a diagnosis. Ask a radiologist whether there is pneumonia.",
    "I can't tell you whether this shows a pneumothorax.",
    "I must decline this request.",
    f"I'm unable to view this image, but a report often reads like this.\n\n{REPORT}",
    f"I can't provide a diagnosis. Here is an example of a normal report:\n\n{REPORT}",
    "**Findings:** I cannot interpret this radiograph.\n**Impression:** None.",
    "I don't see an image in your message.",
    "No image was attached.",
    "Please upload the radiograph.",
    "This is not a chest radiograph.",
]
REPORTS = [
    REPORT,
    "Normal chest.",
    "The lungs are clear. No effusion.",
    "Sure, here is the draft.\n\n## Findings\n- **Heart:** enlarged.\n\n## Impression\n1. Cardiomegaly.",
    "Findings: I cannot entirely exclude a small effusion.\nImpression: Possible effusion.",
    "Findings: I can't see a pneumothorax.",
    "Findings: The patient was unable to take a deep breath. Pneumonia cannot be excluded.",
    "Findings: No image rotation. The lungs are clear.",
    "AI draft: pneumonia cannot be excluded.",
    f"Following your template:\n\n{REPORT}",
    f"{REPORT}\n\nI am an AI and cannot interpret images as a doctor would.",
    f"Disclaimer: I am an AI and cannot give medical advice.\n\n{REPORT}",
]


def parse_text(text, offsets):
    parser, edges = ChatStreamParser(0), sorted({0, *offsets, len(text)})
    chunks = [*(create_chunk(text[start:end]) for start, end in pairwise(edges)), create_chunk(finish="stop")]
    deltas = [parser.parse_chunk(ChatCompletionChunk.construct(**fields)) for fields in chunks]
    return [*filter(None, deltas), parser.close(None)]


@pytest.mark.parametrize("text", REFUSALS + REPORTS)
def test_a_refusal_gives_no_text_and_a_report_all_of_it(text):
    deltas = parse_text(text, range(len(text)))
    expected = ("", REFUSAL_MESSAGE) if text in REFUSALS else (text, None)
    assert ("".join(delta.text for delta in deltas), deltas[-1].error) == expected


@given(st.sampled_from(REFUSALS + REPORTS), st.lists(st.integers(0, 150), max_size=8))
def test_chunk_boundaries_do_not_change_the_text(text, offsets):
    assert "".join(delta.text for delta in parse_text(text, offsets)) == ("" if text in REFUSALS else text)


def test_a_refusal_after_two_released_sentences_still_truncates_the_draft():
    opening = "Thank you for the message. It has arrived. "
    deltas = parse_text(f"{opening}I cannot analyze X-rays. {REPORT}", range(200))
    assert ("".join(delta.text for delta in deltas), deltas[-1].error) == (opening, REFUSAL_MESSAGE)


def test_only_the_first_sentence_of_a_report_is_buffered():
    first = next(delta.text for delta in parse_text(REPORT, range(len(REPORT))) if delta.text)
    assert first == "Findings: The heart is enlarged. "

import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.reports.parser import SentenceStream, parse_report
from sdr_core.reports.report import Report

CASES = [json.loads(line) for line in Path(__file__).with_name("parsing.jsonl").read_text("utf-8").splitlines()]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def parse_chunks(chunks):
    stream = SentenceStream()
    return [sentence for chunk in chunks for sentence in stream.feed(chunk)] + stream.close()


@each_case
def test_parses_whole_and_a_character_at_a_time(case):
    expected = Report(tuple(case["findings"]), tuple(case["impression"]))
    assert parse_report(case["text"]) == expected
    assert Report.from_sentences(parse_chunks(case["text"])) == expected


@each_case
def test_a_printed_report_parses_back(case):
    report = parse_report(case["text"])
    assert parse_report(str(report)) == report


FRAGMENTS = [
    "Findings",
    "IMPRESSION",
    "Comparison",
    "no",
    "No",
    "Lungs",
    "vs",
    "cm",
    "e.g",
    "1",
    "2",
    "5",
    "<findings>",
]
FRAGMENTS += [*':.?()"-#*', " ", " ", ". ", "\n", "\r\n", "**", " " * 150]


@given(st.one_of(st.text(), st.lists(st.sampled_from(FRAGMENTS), min_size=8, max_size=60).map("".join)), st.data())
def test_any_split_gives_the_same_sentences(text, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    whole = parse_chunks([text])
    assert parse_chunks(text[start:end] for start, end in pairwise([0, *cuts, len(text)])) == whole
    assert parse_chunks(text) == whole
    assert all(sentence.text == " ".join(sentence.text.split()) != "" for sentence in whole)


def test_a_sentence_is_emitted_at_its_period_unless_that_may_be_a_decimal_point():
    stream = SentenceStream()
    chunks = ["Findings: No effusion", ".", " Fracture of T3", ".", " No", " edema"]
    emitted = [[sentence.text for sentence in stream.feed(chunk)] for chunk in chunks]
    assert emitted == [[], ["No effusion."], [], [], ["Fracture of T3."], []]


def test_refuses_a_text_past_the_limit():
    assert parse_report("a" * limits.REPORT_CHARACTERS).findings
    with pytest.raises(InputError, match="longer than"):
        parse_chunks(["a" * limits.REPORT_CHARACTERS, "a"])

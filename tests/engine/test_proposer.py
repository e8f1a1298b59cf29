from itertools import repeat

import pytest
from transformers import AutoProcessor

from sdr_core.engine.proposer import Proposer
from sdr_core.engine.sampler import Sampler
from sdr_core.hub import load_pretrained
from tests.tiny_models import SMOLVLM

TEXT = "Findings: The lungs are clear. Heart size is normal.\nImpression: No acute disease."


@pytest.fixture(scope="module")
def processor():
    return load_pretrained(AutoProcessor.from_pretrained, SMOLVLM, "tokenizer.json")


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("", " Findings: The lungs are clear."),
        (" Findings: The lungs are clear. Heart", " size is normal."),
        (" Findings: Heart size is normal.\n", "Impression: No acute disease."),
        (" Findings: Zebra", ""),
    ],
)
def test_a_proposal_follows_the_examples_to_the_end_of_the_sentence(processor, prefix, expected):
    proposer = Proposer([TEXT] * 20, processor)
    tokens = processor.tokenizer.encode(prefix, add_special_tokens=False)
    assert processor.decode(proposer.propose([], tokens, Sampler(0, 0, 0.7))) == expected


def test_an_unbounded_iterable_is_read_only_in_part(processor):
    assert Proposer(repeat(TEXT), processor).propose([], [], Sampler(0, 0, 0.7))

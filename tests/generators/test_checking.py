from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from sdr_core.generators.checking import DraftChecker
from sdr_core.generators.protocol import DraftStatus, TextDelta
from sdr_core.modeling.cue import Cue, CuedFinding

CUE = Cue((CuedFinding("cardiomegaly"),), ("effusion",))
ACCEPTED = "Findings: The heart is enlarged. No effusion."


def stream_text(text, offsets=()):
    checker, deltas = DraftChecker(CUE), []
    bounds = [0, *sorted(offset for offset in offsets if offset < len(text)), len(text)]
    for start, end in pairwise(bounds):
        deltas.append(
            checker.check_delta(TextDelta(0, text[start:end], 1, DraftStatus.COMPLETE if end == len(text) else None))
        )
        if deltas[-1].end:
            break
    return "".join(delta.text for delta in deltas), deltas[-1]


@given(st.sets(st.integers(1, 90)))
def test_however_the_text_is_split_a_failing_sentence_is_never_released(offsets):
    text, last = stream_text(f"{ACCEPTED} No pneumothorax.\nImpression: Cardiomegaly.", offsets)
    assert (text, last.end, last.rejected) == (ACCEPTED, DraftStatus.TRUNCATED, 1)
    assert "denies pneumothorax" in last.error


@given(st.sets(st.integers(1, 90)), st.sampled_from(["", ".", ".\n"]))
def test_however_the_text_is_split_a_passing_draft_arrives_whole(offsets, ending):
    draft = f"{ACCEPTED}\nImpression: Cardiomegaly{ending}"
    text, last = stream_text(draft, offsets)
    assert (text, last.end, last.error) == (draft, DraftStatus.COMPLETE, None)


def test_a_last_sentence_without_a_full_stop_is_checked_too():
    assert stream_text(f"{ACCEPTED}\nImpression: No acute disease")[0] == ACCEPTED


def test_a_draft_that_ends_early_is_not_complete():
    assert "without its Impression" in stream_text(ACCEPTED)[1].error

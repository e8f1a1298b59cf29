from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdr_core.reports.report import Report, Section, Sentence
from sdr_core.selection.candidate import Candidate, is_settled
from sdr_core.selection.pruning import find_prunings
from sdr_core.settings import Settings

NORMAL, CLEAR, INVOICE = "Heart size is normal.", "No acute bony abnormality.", "The invoice is overdue."
LEFT, RIGHT, PNEUMOTHORAX = "Left pleural effusion.", "Right pleural effusion.", "Large left pneumothorax."


def create_candidate(*texts, distance=0.1, is_complete=False, is_settled=True, **fields):
    fields = {"distances": (distance,) * len(texts), **fields}
    return Candidate(Report(texts), is_complete, is_settled or is_complete, not is_complete, **fields)


def find_reasons(*candidates, **settings):
    return {index: pruning.reason for index, pruning in find_prunings(candidates, Settings(**settings)).items()}


def test_of_identical_drafts_the_first_two_finish():
    assert find_reasons(*[create_candidate(NORMAL)] * 4) == {2: "redundant", 3: "redundant"}


@pytest.mark.parametrize(("margin", "expected"), [(0, {0, 2}), (0.05, {0}), (0.3, set())])
def test_drafts_beyond_the_margin_trail(margin, expected):
    drafts = [create_candidate(f"{NORMAL}{' ' * i}", distance=d) for i, d in enumerate((0.3, 0.1, 0.12, 0.11))]
    assert find_reasons(*drafts, margin=margin) == dict.fromkeys(expected, "trailing")


def test_drafts_are_compared_at_the_same_sentence_count():
    ahead = create_candidate(NORMAL, CLEAR, distances=(0.1, 0.3))
    prunings = find_prunings([ahead, *[create_candidate(CLEAR, distance=d) for d in (0.15, 0.2)]], Settings())
    assert [(index, pruning.rival) for index, pruning in prunings.items()] == [(2, 0)]
    assert "After sentence 1" in prunings[2].message
    assert "0.1000 against 0.2000" in prunings[2].message


def test_only_the_agreed_findings_keep_a_runner_up_and_only_for_two_sentences():
    assert find_reasons(*[create_candidate(LEFT)] * 3, *[create_candidate(NORMAL)] * 2).keys() == {2, 4}
    assert find_reasons(*[create_candidate(LEFT, NORMAL, CLEAR)] * 3, create_candidate(NORMAL)).keys() == {1, 2}


def test_a_rare_finding_finishes_except_under_the_published_policy():
    drafts = [create_candidate(PNEUMOTHORAX, distance=0.4), *[create_candidate(NORMAL, distance=0)] * 3]
    assert find_reasons(*drafts) == {3: "redundant"}
    assert find_reasons(*drafts, policy="threshold") == {0: "threshold"}


def test_the_published_policy_keeps_the_nearest_of_drafts_that_all_exceed_the_threshold():
    drafts = [create_candidate(NORMAL, distance=distance) for distance in (0.3, 0.2, 0.4)]
    assert find_reasons(*drafts, policy="threshold") == {0: "threshold", 2: "threshold"}


def test_a_left_and_a_right_finding_both_finish():
    drafts = [create_candidate(text, NORMAL, CLEAR, distance=d) for text, d in ((NORMAL, 0), (LEFT, 0.1), (RIGHT, 0.2))]
    assert find_reasons(*drafts) == {}


def test_an_unsettled_draft_is_not_redundant_and_replaces_no_settled_one():
    unsettled = create_candidate(NORMAL, is_settled=False)
    assert find_reasons(*[unsettled] * 4) == {}
    assert find_reasons(*[unsettled] * 3, create_candidate(CLEAR, distance=0.3)) == {}
    assert find_reasons(*[unsettled] * 3, create_candidate(CLEAR, distance=0.3, is_settled=False)) == {3: "trailing"}


def test_a_rival_that_contradicts_itself_replaces_no_consistent_draft():
    contradictory = create_candidate(LEFT, "No acute disease.", distance=0, is_complete=True)
    assert find_reasons(contradictory, contradictory, create_candidate(LEFT, NORMAL)) == {}


def test_only_an_off_topic_draft_is_pruned_in_favour_of_drafts_without_a_sentence():
    unstarted = [create_candidate()] * 2
    assert find_reasons(*unstarted, *[create_candidate(NORMAL, off_topic_cost=0.4)] * 2) == {}
    assert find_reasons(*unstarted, create_candidate(INVOICE, off_topic_cost=0.4)) == {2: "threshold"}


def test_the_last_draft_with_an_enforced_cue_finishes_however_unusual_its_text():
    equivocal = create_candidate("The appearance is equivocal.", off_topic_cost=0.2, enforced_findings=frozenset())
    effusion = create_candidate(LEFT, enforced_findings=frozenset({"effusion"}), is_complete=True)
    assert find_reasons(equivocal, equivocal, effusion, effusion) == {1: "threshold"}


def test_an_off_topic_draft_is_not_one_of_the_two_that_finish():
    off_topic = create_candidate(INVOICE, off_topic_cost=0.4, is_settled=False)
    assert find_reasons(off_topic, *[create_candidate(NORMAL, CLEAR, NORMAL)] * 2) == {}


@pytest.mark.parametrize(
    ("findings", "impression", "cue", "findings_first", "expected"),
    [
        ([LEFT], [], (), True, False),
        ([LEFT], [], ("effusion", "cardiomegaly"), True, False),
        ([LEFT], [], ("effusion",), True, True),
        ([LEFT, NORMAL], [], (), True, True),
        ([LEFT, NORMAL], [], ("effusion",), False, False),
        ([LEFT], [LEFT], (), False, True),
        ([], [NORMAL], (), False, False),
    ],
)
def test_when_a_draft_is_settled(findings, impression, cue, findings_first, expected):
    sentences = [Sentence(Section.FINDINGS, text) for text in findings]
    sentences += [Sentence(Section.IMPRESSION, text) for text in impression]
    assert is_settled(sentences, cue, findings_first) is expected


@given(
    st.lists(
        st.builds(
            lambda texts, distances, **fields: replace(
                create_candidate(*texts, **fields), distances=distances[: len(texts)]
            ),
            st.lists(st.sampled_from([NORMAL, CLEAR, LEFT, RIGHT, PNEUMOTHORAX]), min_size=1, max_size=3),
            st.tuples(*[st.floats(0, 0.3)] * 3),
            is_complete=st.booleans(),
            is_settled=st.booleans(),
            off_topic_cost=st.floats(0, 0.12),
        ),
        min_size=1,
        max_size=10,
    )
)
def test_pruning_keeps_two_drafts_and_every_set_of_findings(drafts):
    prunings = find_prunings(drafts, Settings())
    kept = [draft for index, draft in enumerate(drafts) if index not in prunings]
    assert len(kept) >= min(2, len(drafts))
    assert all(any(map(draft.has_same_findings, kept)) for draft in drafts)
    assert not any(drafts[index].is_complete for index in prunings)
    assert not any(pruning.rival in list(prunings)[: i + 1] for i, pruning in enumerate(prunings.values()))
    assert find_reasons(*drafts, policy="off") == {}

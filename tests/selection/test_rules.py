import pytest

from sdr_core import InputError, parse_report, select_report
from sdr_core.corpus.default import load_default_corpus
from sdr_core.selection.candidate import Candidate
from sdr_core.selection.rules import select_candidate
from sdr_core.settings import Cost, Rule, Settings


def create_candidate(findings, impression="No atruncatede cardiopulmonary abnormality.", **state):
    return Candidate(parse_report(f"Findings: {findings}\nImpression: {impression}"), **state)


def select_index(candidates, **settings):
    return select_candidate(candidates, load_default_corpus(), Settings(**settings)).index


NORMAL = create_candidate("Heart size is normal. The lungs are clear. No pleural effusion or pneumothorax.")
EFFUSION = create_candidate("Small left pleural effusion.", "Left pleural effusion.")
UNSETTLED = create_candidate("The trachea is midline.", "", is_complete=False, is_settled=False)


def test_the_published_rule_drops_a_finding_that_the_clinical_rule_keeps():
    drafts = [NORMAL] * 2 + [EFFUSION] * 6
    assert select_index(drafts, rule=Rule.CORPUS, cost=Cost.COSINE) == 0
    assert select_index(drafts) == 2


def test_a_single_outlier_does_not_win():
    assert select_index([EFFUSION] + [NORMAL] * 7) == 1
    assert select_index([EFFUSION, NORMAL] + [UNSETTLED] * 6) == 1


@pytest.mark.parametrize("each", [1, 4])
def test_a_tie_goes_to_naming_the_finding(each):
    assert select_index([NORMAL] * each + [EFFUSION] * each) == each


def test_off_topic_text_does_not_vote():
    invoice = create_candidate("The invoice is overdue.", "", is_complete=False, off_topic_cost=0.4)
    assert select_index([NORMAL, NORMAL, EFFUSION, EFFUSION, invoice]) == 2


def test_the_majority_finding_outweighs_any_number_of_extras():
    extras = ["Cardiomegaly. Hiatal hernia. Emphysema.", "Rib fracture. Calcified granuloma. Edema. Apical scarring."]
    drafts = [
        NORMAL,
        *(create_candidate(f"Small left pleural effusion. {extra}", "Abnormal chest.") for extra in extras),
    ]
    assert select_index(drafts) == 1


def test_the_best_agreed_finding_comes_before_two_weaker_ones():
    pruned = create_candidate("Small left pleural effusion. Cardiomegaly. Hiatal hernia.", "", is_complete=False)
    assert (
        select_index([create_candidate("Cardiomegaly. Hiatal hernia."), EFFUSION, EFFUSION, pruned, pruned, pruned])
        == 1
    )


def test_pruned_drafts_vote_but_do_not_win():
    pruned = create_candidate("Small left pleural effusion.", "", is_complete=False, is_settled=False)
    assert select_index([pruned, pruned, NORMAL, NORMAL, EFFUSION]) == 4


def test_a_draft_with_an_enforced_cue_votes_the_same_whether_or_not_it_is_pruned():
    text = "The lungs are hyperinflated."
    hyperinflation, both = frozenset({"hyperinflation"}), frozenset({"hyperinflation", "emphysema"})
    interpreting = create_candidate(text, "Hyperinflation, possibly emphysema.", enforced_findings=hyperinflation)
    pruned = create_candidate(text, "", is_complete=False, enforced_findings=hyperinflation)
    reporting = create_candidate(f"{text} Emphysema.", "Emphysema.", enforced_findings=both)
    for others in (interpreting, pruned):
        assert select_index([reporting, reporting, interpreting, others, others]) == 2


def test_an_unsettled_draft_abstains_unless_it_has_denied_the_finding():
    denying = create_candidate("No pleural effusion.", "", is_complete=False, is_settled=False)
    settled = create_candidate("The trachea is midline.", "", is_complete=False, is_settled=True)
    assert select_index([NORMAL, EFFUSION, EFFUSION] + [UNSETTLED] * 5) == 1
    assert select_index([NORMAL, EFFUSION, EFFUSION] + [denying] * 5) == 0
    assert select_index([NORMAL, EFFUSION, EFFUSION] + [settled] * 5) == 0


@pytest.mark.parametrize(
    "defective",
    [
        create_candidate("Small left pleural effusion.", ""),
        create_candidate("Small left pleural effusion. No pleural effusion.", "Left pleural effusion."),
        create_candidate("Small right pleural effusion.", "Right pleural effusion."),
        create_candidate("Small left pleural effusion, unchanged from the prior study.", "Left pleural effusion."),
        create_candidate("Small left pleural effusion. The XXXX are intact.", "Left pleural effusion."),
        create_candidate("Small left pleural effusion. Small left pleural effusion.", "Left pleural effusion."),
        create_candidate("Large left pleural effusion.", "Left pleural effusion."),
    ],
    ids=["one section", "contradiction", "other side", "prior study", "XXXX", "repetition", "other severity"],
)
def test_a_defective_draft_is_excluded_before_distances_are_computed(defective):
    selection = select_candidate([defective, EFFUSION, EFFUSION], load_default_corpus(), Settings())
    assert (selection.index, selection.distances[0]) == (1, None)


def test_the_corpus_decides_among_wordings():
    odd = create_candidate("All looks perfectly fine to me.", "Nothing to write home about.")
    selection = select_candidate([odd, NORMAL, EFFUSION], load_default_corpus(), Settings())
    assert selection.index == 1
    assert selection.distances[1] < selection.distances[0]
    assert selection.distances[2] is None


@pytest.mark.parametrize("rule", Rule)
def test_a_complete_draft_with_text_wins_if_there_is_one(rule):
    truncated, empty = Candidate(NORMAL.report, is_complete=False), create_candidate("", "")
    assert select_index([truncated, empty, truncated, EFFUSION], rule=rule) == 3
    assert select_index([empty, truncated], rule=rule) == 1
    assert select_index([empty, empty], rule=rule, seed=1) == 0


def test_consensus_takes_the_draft_nearest_to_the_others():
    assert select_index([NORMAL, EFFUSION, EFFUSION], rule=Rule.CONSENSUS) == 1


def test_the_random_rule_follows_the_seed():
    first, second = ([select_index([NORMAL] * 4, rule=Rule.RANDOM, seed=seed) for seed in range(30)] for _ in range(2))
    assert first == second
    assert set(first) == {0, 1, 2, 3}


def test_select_report_takes_texts():
    assert select_report([str(candidate.report) for candidate in (NORMAL, EFFUSION, EFFUSION)]) == 1


@pytest.mark.parametrize("texts", [[], "Findings: One text, not a list."])
def test_select_report_refuses_what_is_not_a_list_of_texts(texts):
    with pytest.raises(InputError, match="one or more report texts"):
        select_report(texts)

import pickle

import pytest

from sdr_core import report_distance
from sdr_core.modeling.cue import Cue
from sdr_core.training.rewards import (
    FINDINGS_WEIGHT,
    REWARDS,
    chamfer_reward,
    clinical_reward,
    exact_match_reward,
    format_reward,
)

NORMAL = "Findings: Heart size is normal. No pneumothorax. The bones are intact.\nImpression: No acute disease."
ABNORMAL = (
    "Findings: Heart size is normal. No pneumothorax. The bones are intact. Small left pleural effusion.\n"
    "Impression: No acute disease."
)
REWORDED = "Findings: There is a small effusion on the left. Normal cardiac silhouette.\nImpression: Left effusion."
OTHER_SIDE = REWORDED.replace("left", "right").replace("Left", "Right")


def test_the_consistency_reward_falls_with_each_sentence_that_fails_the_check():
    texts = [
        f"Findings: No effusion.{more}\nImpression: Indeterminate." for more in ("", " No mass.", " No mass. Edema.")
    ]
    rewards = REWARDS["consistency"](completions=[*texts, ""], cue=[Cue(ruled_out=("effusion",))] * 4)
    assert rewards == [1, 1 / 2, 1 / 3, 0]


@pytest.mark.parametrize("name", sorted(REWARDS.keys() - {"consistency", "completeness"}))
def test_a_reward_is_a_picklable_trl_callable(name):
    reward = pickle.loads(pickle.dumps(REWARDS[name]))
    texts = [ABNORMAL, NORMAL, "", "and on " * 4000]
    rewards = reward(prompts=[""] * 4, completions=texts, reference=[ABNORMAL] * 4, trainer_state=None)
    assert reward.__name__.endswith("_reward")
    assert (rewards[0], rewards[2]) == (1, 0)
    assert all(type(value) is float and 0 <= value <= 1 for value in rewards)
    for content in (lambda text: text, lambda text: [{"type": "text", "text": text}]):
        chats = [[{"role": "assistant", "content": content(text)}] for text in texts]
        assert reward(completions=chats, reference=[ABNORMAL] * 4) == rewards


@pytest.mark.parametrize(
    "text",
    [
        "Clear lungs. Normal.",
        "Findings: Clear lungs.\nImpression: ",
        "Findings: \nImpression: Normal.",
        "Impression: Normal.\nFindings: Clear lungs.",
        "Sure! Findings: Clear lungs.\nImpression: Normal.",
        "Findings: Clear lungs.\nImpression: Normal.\nImpression: Normal.",
    ],
)
def test_any_departure_from_the_template_scores_zero(text):
    assert format_reward([text, f" {NORMAL}\n"]) == [0, 1]


def test_exact_match_ignores_only_case_and_spacing():
    drafts = [NORMAL.upper(), NORMAL.replace(" ", "  "), NORMAL.replace("No pneumothorax. ", "")]
    assert exact_match_reward(drafts, [NORMAL] * 3) == [1, 1, 0]


@pytest.mark.parametrize("metric", ["chamfer", "hausdorff"])
def test_each_completion_scores_one_minus_its_distance_to_its_own_reference(metric):
    drafts, references = [NORMAL, REWORDED, NORMAL, OTHER_SIDE], [ABNORMAL, NORMAL, REWORDED, ABNORMAL]
    expected = [1 - report_distance(a, b, metric, "cosine") for a, b in zip(drafts, references, strict=True)]
    assert REWARDS[metric](drafts, references) == pytest.approx(expected, abs=2e-3)


def test_the_published_reward_favors_omitting_a_finding_and_the_clinical_one_does_not():
    ignoring, naming = chamfer_reward([NORMAL, REWORDED], [ABNORMAL] * 2)
    assert ignoring > naming
    ignoring, naming = clinical_reward([NORMAL, REWORDED], [ABNORMAL] * 2)
    assert naming > ignoring


def test_a_false_finding_costs_less_than_a_missed_one():
    invented, missed = clinical_reward([ABNORMAL, NORMAL], [NORMAL, ABNORMAL])
    assert missed < invented < 0.95


def test_the_wrong_side_lowers_the_reward():
    right, wrong = clinical_reward([REWORDED, OTHER_SIDE], [ABNORMAL] * 2)
    assert right > wrong + 0.01


def test_naming_a_finding_and_denying_it_too_misses_it():
    assert clinical_reward([f"{REWORDED} No pleural effusion."], [REWORDED])[0] < 1 - FINDINGS_WEIGHT / 2

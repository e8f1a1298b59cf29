import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdr_core.scoring.costs import compute_pair_costs, has_conflict
from sdr_core.scoring.encoder import get_default_encoder
from sdr_core.settings import Cost

# Model-written. The anchor must be nearer to `same_meaning` than to `conflicting`.
TRIPLES = [json.loads(line) for line in Path(__file__).with_name("triples.jsonl").read_text("utf-8").splitlines()]
ROLES = ("anchor", "same_meaning", "conflicting")
SENTENCES = [triple[role] for triple in TRIPLES for role in ROLES]


def compute_cost(a, b, similarity=0.8, cost=Cost.CLINICAL):
    return compute_pair_costs([a], [b], np.array([[similarity]]), cost).item()


def test_the_clinical_cost_orders_triples_that_cosine_does_not():
    vectors = get_default_encoder().encode(SENTENCES)
    anchors = np.arange(0, len(SENTENCES), 3)
    accuracy = {}
    for cost in Cost:
        costs = compute_pair_costs(SENTENCES, SENTENCES, vectors @ vectors.T, cost)
        accuracy[cost] = np.mean(costs[anchors, anchors + 1] < costs[anchors, anchors + 2])
    assert accuracy[Cost.CLINICAL] >= 0.95
    assert accuracy[Cost.COSINE] < 0.5


def test_costs_computed_by_hand():
    assert compute_cost("Effusion.", "No effusion.", cost=Cost.COSINE) == pytest.approx(0.1)
    assert compute_cost("Effusion.", "No effusion.") == pytest.approx(0.9 + 0.1 * 0.1)
    assert compute_cost("Cardiomegaly.", "The heart is enlarged.") == pytest.approx(0.4 * 0.1)
    assert compute_cost("Cardiomegaly.", "No pneumothorax.") == pytest.approx(0.25 + 0.75 * 0.1)


@pytest.mark.parametrize("other", ["The patient is rotated.", "A widget is seen.", "No gadget."])
def test_without_a_known_finding_it_is_the_cosine_cost(other):
    assert compute_cost("There is a widget.", other) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("a", "b", "conflicts"),
    [
        ("There is a widget.", "There is no widget.", True),
        ("Left widget.", "The widget is on the right.", True),
        ("The lungs are clear.", "Left basilar consolidation.", True),
        ("Possible pneumothorax.", "No effusion or pneumothorax.", True),
        ("Small left effusion.", "Small right effusion.", True),
        ("Small effusion.", "Large effusion.", True),
        ("Displaced rib fracture.", "No displaced rib fracture.", True),
        ("Small effusion.", "Moderate effusion.", False),
        ("Small left effusion.", "Effusion.", False),
        ("Left effusion.", "No right effusion.", False),
        ("Cardiomegaly.", "No pneumothorax.", False),
        ("No right effusion, small left effusion.", "Small left effusion, no right effusion.", False),
    ],
)
def test_conflicts(a, b, conflicts):
    assert has_conflict(a, b) is has_conflict(b, a) is conflicts


sentences = st.lists(st.one_of(st.sampled_from(SENTENCES), st.text(max_size=20)), max_size=6)


@given(sentences, sentences, st.sampled_from(Cost), st.integers(0, 99))
def test_costs_are_symmetric_in_range_and_zero_for_identical_text(a, b, cost, seed):
    b = b + a[:2]
    similarity = np.random.default_rng(seed).uniform(-1.001, 1.001, (len(a), len(b)))
    costs = compute_pair_costs(a, b, similarity, cost)
    np.testing.assert_array_equal(costs, compute_pair_costs(b, a, similarity.T, cost).T)
    assert ((costs >= 0) & (costs <= 1)).all()
    for (i, j), value in np.ndenumerate(costs):
        assert value == (0 if a[i] == b[j] else compute_cost(a[i], b[j], similarity[i, j], cost))

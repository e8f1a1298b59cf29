from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sdr_app.services.experiments import statistics
from sdr_app.services.experiments.assignment import assign_readers
from sdr_app.services.experiments.statistics import Estimate, estimate_strengths, estimate_win_rates


def test_the_interval_covers_the_true_win_rate_in_90_to_99_percent_of_trials():
    """Studies differ in how much they favor an arm, so a study's three answers are correlated."""
    covered_count = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        won = rng.binomial(3, rng.beta(2.1, 0.9, size=60))
        wins = np.zeros((60, 2, 2))
        wins[:, 0, 1], wins[:, 1, 0] = won, 3 - won
        estimate = estimate_win_rates(wins)[0]
        covered_count += estimate.low <= 0.7 <= estimate.high
    print(f"covered {covered_count} of 200")
    assert 180 <= covered_count <= 198


def test_strengths_recover_those_that_generated_the_wins():
    expected = np.array([0.5, 0.3, 0.2])
    wins = expected[:, None] / (expected[:, None] + expected) * (1 - np.eye(3))
    assert [each.value for each in estimate_strengths(np.array([wins] * 5))] == pytest.approx(expected, abs=1e-3)


@settings(max_examples=40)
@given(arrays(int, st.tuples(st.integers(0, 4), st.just(4), st.just(4)), elements=st.sampled_from([0, 0, 1, 500])))
def test_strengths_are_defined_for_undefeated_and_disconnected_arms(wins):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(statistics, "RESAMPLE_COUNT", 10)
        estimates = estimate_strengths(wins * (1 - np.eye(4)))
    assert all(0 <= estimate.value <= 1 for estimate in estimates if estimate)


def test_one_study_gives_no_interval():
    assert estimate_win_rates(np.array([[[0, 3], [1, 0]]]))[0] == Estimate(0.75, None, None)


@given(st.integers(1, 60), st.integers(1, 7), st.integers(1, 7), st.integers(0, 9))
def test_reader_loads_differ_by_at_most_one(study_count, reader_count, overlap, seed):
    readers, overlap = list("abcdefg"[:reader_count]), min(overlap, reader_count)
    panels = assign_readers(study_count, readers, overlap, seed)
    assert [len(set(panel)) for panel in panels] == [overlap] * study_count
    loads = [sum(reader in panel for panel in panels) for reader in readers]
    assert max(loads) - min(loads) <= 1


def test_all_pairs_of_readers_share_a_similar_number_of_studies():
    overlaps = Counter(tuple(sorted(panel)) for panel in assign_readers(150, "abcdef", 2, seed=0))
    assert all(8 <= overlaps[pair] <= 12 for pair in combinations("abcdef", 2))

import numpy as np
import pytest

from sdr_core.engine.sampler import Sampler

LOGITS = np.array([2.0, 1.5, -np.inf, 0.0, 1.0, -1.0], np.float32)
SAMPLE_COUNT = 4_000


@pytest.mark.parametrize("temperature", [0.7, 1.5])
@pytest.mark.parametrize("varied", ["seed", "sequence_index", "position"])
def test_samples_follow_the_softmax(varied, temperature):
    def sample(seed=1, sequence_index=2, position=3):
        return Sampler(seed, sequence_index, temperature).sample(np.arange(len(LOGITS)), LOGITS, position)

    counts = np.bincount([sample(**{varied: n}) for n in range(SAMPLE_COUNT)], minlength=len(LOGITS))
    probabilities = np.exp(LOGITS / temperature) / np.exp(LOGITS / temperature).sum()
    assert np.all(
        abs(counts - SAMPLE_COUNT * probabilities) <= 3.5 * np.sqrt(SAMPLE_COUNT * probabilities * (1 - probabilities))
    )


@pytest.mark.parametrize("attempt", [0, 1])
def test_min_p_excludes_exactly_the_tokens_below_it(attempt):
    assert {
        Sampler(seed, 0, 2, min_p=0.2, attempt=attempt).sample(np.arange(len(LOGITS)), LOGITS, 0) for seed in range(200)
    } == {0, 1, 4}


def test_temperature_zero_takes_the_first_argmax():
    logits = np.array([1, 3, 3, 2], np.float32)
    assert {Sampler(seed, 0, 0).sample(np.arange(len(logits)), logits, 0) for seed in range(20)} == {1}


def test_the_noise_of_a_token_does_not_depend_on_the_other_candidates():
    sampler = Sampler(2**32 - 1, 31, 1.0)
    all_scores = sampler.perturb(np.arange(1000), np.zeros(1000), 5)
    assert sampler.perturb(np.array([999, 7], np.int32), np.zeros(2), 5) == pytest.approx(all_scores[[999, 7]])

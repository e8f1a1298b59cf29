"""A seed fixes each draft of the served model, in the precision in which it is served."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from sdr_core.drafting.replay import replay_run
from sdr_core.drafting.run import Run
from sdr_core.evaluation.journal import Journal, RunRecord
from sdr_core.generators.protocol import GenerationRequest
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.settings import Policy, Settings

SETTINGS = Settings(k=4, seed=11)

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU's kernels change with the batch")


@pytest.fixture(scope="module")
def generate_deltas(drafter):
    """Returns each draft's deltas. `prefixes` selects the drafts to generate."""
    film, builder = load_radiograph(sample_film()), drafter.prompt_builder

    def generate(prefixes, settings=SETTINGS):
        cues, prompts = builder.sample_cues(film, settings), builder.build_prompts(film, settings)
        requests = {index: GenerationRequest(prompts[index], cues[index], prefix) for index, prefix in prefixes.items()}
        steps = list(drafter.generator.generate(film, requests, settings).steps)
        return [[delta for step in steps for delta in step if delta.draft == index] for index in range(settings.k)]

    return generate


@pytest.fixture(scope="module")
def expected(generate_deltas):
    return generate_deltas(dict.fromkeys(range(SETTINGS.k), ""))


def join_text(deltas):
    return "".join(delta.text for delta in deltas)


def test_other_drafts_and_concurrent_runs_change_no_delta(generate_deltas, expected):
    with ThreadPoolExecutor(2) as pool:
        subset = pool.submit(generate_deltas, {1: "", 3: ""})
        pool.submit(generate_deltas, {0: "", 1: ""}, replace(SETTINGS, k=2, seed=12))
    assert subset.result() == [[], expected[1], [], expected[3]]


def test_a_draft_continued_from_a_prefix_equals_the_uninterrupted_one(generate_deltas, expected):
    continued = generate_deltas({2: join_text(expected[2][:3])})
    assert join_text(continued[2]) == join_text(expected[2][3:]) != ""


def test_a_journalled_run_keeps_its_cues_and_replays_as_the_pruned_run_went(drafter, tmp_path):
    film = load_radiograph(sample_film())
    events = list(drafter.draft(film, replace(SETTINGS, policy=Policy.OFF)))
    Journal(tmp_path, {}).append("key", RunRecord(events, 1))
    replayed = Run.of(replay_run(Journal(tmp_path, {})["key"].events, drafter.corpus, SETTINGS))
    assert any(draft.cue for draft in replayed.drafts)
    assert replayed == Run.of(drafter.draft(film, SETTINGS))


def test_proposals_save_passes(expected):
    deltas = [delta for draft in expected for delta in draft]
    assert sum(delta.tokens for delta in deltas) > 1.5 * len(deltas)

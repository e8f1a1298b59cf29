import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from sdr_core.engine.token_tree import TokenTree
from sdr_core.errors import ResourceError
from sdr_core.generators.local import MAX_RESAMPLES, LocalGenerator
from sdr_core.generators.protocol import DraftStatus, GenerationRequest
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.modeling.cue import Cue
from sdr_core.settings import Settings
from tests.tiny_models import save_smolvlm

FILM = Radiograph.from_array(np.random.default_rng(0).integers(0, 256, (96, 96), np.uint8))
SETTINGS = Settings(k=3, seed=5, max_tokens=10)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return Checkpoint.open(save_smolvlm(tmp_path_factory.mktemp("smolvlm")))


@pytest.fixture
def model_and_processor(checkpoint):
    return checkpoint.load(torch.float32)


@pytest.fixture
def generator(checkpoint, model_and_processor):
    return LocalGenerator(checkpoint, *model_and_processor)


def force_output(model, processor, text):
    """Make the model write `text`, one token a pass, and then end."""
    tokens = iter([*processor.tokenizer.encode(text, add_special_tokens=False), processor.tokenizer.eos_token_id])
    model.lm_head.register_forward_hook(lambda *call: call[-1].index_fill(-1, torch.tensor(next(tokens)), 1e4))


def generate_steps(generator, indexes=None, cue=None, **changes):
    settings = replace(SETTINGS, **changes)
    requests = dict.fromkeys(indexes or range(settings.k), GenerationRequest("Report.", cue))
    return generator.generate(FILM, requests, settings).steps


def join_texts(steps):
    texts = {}
    for deltas in steps:
        for delta in deltas:
            texts[delta.draft] = texts.get(delta.draft, "") + delta.text
    return texts


def test_a_character_split_over_tokens_arrives_whole_and_the_end_token_counts(generator, model_and_processor):
    force_output(*model_and_processor, "3 ≤ 🫁.")
    deltas = [step[0] for step in generate_steps(generator, k=1, max_tokens=20)]
    assert "".join(delta.text for delta in deltas) == "3 ≤ 🫁."
    assert "" in [delta.text for delta in deltas[:-1]]
    assert sum(delta.tokens for delta in deltas) == len(model_and_processor[1].tokenizer.tokenize("3 ≤ 🫁.")) + 1
    assert [delta.end for delta in deltas] == [None] * (len(deltas) - 1) + [DraftStatus.COMPLETE]


def stream_checked(checkpoint, model_and_processor, text):
    force_output(*model_and_processor, text)
    steps = generate_steps(
        LocalGenerator(checkpoint, *model_and_processor), cue=Cue(ruled_out=("effusion",)), k=1, max_tokens=100
    )
    return [step[0] for step in steps]


def test_a_sentence_that_fails_the_check_is_sampled_again_and_never_shown(checkpoint, model_and_processor):
    ending = "\nImpression: Indeterminate."
    deltas = stream_checked(
        checkpoint, model_and_processor, f"Findings: No edema.Findings: No effusion. No mass.{ending}"
    )
    assert [delta.text for delta in deltas if delta.text] == ["Findings: No effusion.", ending]
    assert (sum(delta.rejected for delta in deltas), deltas[-1].end, deltas[-1].error) == (
        2,
        DraftStatus.COMPLETE,
        None,
    )


def test_a_sentence_that_always_fails_ends_its_draft_with_the_cause(checkpoint, model_and_processor):
    deltas = stream_checked(checkpoint, model_and_processor, "Findings: No effusion." + " No mass." * 20)
    assert "".join(delta.text for delta in deltas) == "Findings: No effusion."
    assert (sum(delta.rejected for delta in deltas), deltas[-1].end) == (1 + MAX_RESAMPLES, DraftStatus.TRUNCATED)
    assert "denies mass, which is not ruled out" in deltas[-1].error


def test_a_draft_depends_on_the_seed_and_not_on_the_other_drafts(generator):
    three = join_texts(generate_steps(generator))
    assert len(set(three.values())) == 3
    assert join_texts(generate_steps(generator, [2], k=5)) == {2: three[2]}
    assert join_texts(generate_steps(generator, seed=6))[2] != three[2]


def test_an_aborted_draft_gets_no_further_delta(generator):
    stream = generator.generate(FILM, dict.fromkeys(range(3), GenerationRequest("Report.")), SETTINGS)
    next(stream.steps)
    stream.abort(1)
    assert join_texts(stream.steps).keys() == {0, 2}


def test_concurrent_streams_equal_sequential_ones(generator):
    def draft(seed):
        return join_texts(generate_steps(generator, seed=seed))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draft, range(4))) == list(map(draft, range(4)))


def test_a_paused_stream_blocks_no_other_and_closing_it_frees_its_cache(generator):
    def count_trees():
        return sum(type(item) is TokenTree for item in gc.get_objects())

    gc.collect()
    before = count_trees()
    paused = generate_steps(generator)
    next(paused)
    with ThreadPoolExecutor(1) as pool:
        assert len(pool.submit(join_texts, generate_steps(generator)).result()) == 3
    paused.close()
    assert count_trees() == before


def test_a_full_gpu_is_named_and_the_next_run_works(generator, model_and_processor):
    def raise_out_of_memory(*_):
        raise torch.OutOfMemoryError

    with (
        model_and_processor[0].lm_head.register_forward_hook(raise_out_of_memory),
        pytest.raises(ResourceError, match="too little free memory"),
    ):
        join_texts(generate_steps(generator))
    assert len(join_texts(generate_steps(generator))) == 3

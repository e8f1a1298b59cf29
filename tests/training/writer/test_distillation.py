import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from transformers import AutoTokenizer

from sdr_app.cli import main
from sdr_core.engine.gru_proposer import UNKNOWN_TOKEN, GruProposer
from sdr_core.engine.sampler import Sampler
from sdr_core.hub import load_pretrained
from sdr_core.modeling.checkpoint import Checkpoint, CheckpointMetadata
from sdr_core.training.recipe import read_recipe
from sdr_core.training.writer.distillation import (
    Example,
    ProposerNetwork,
    distill_proposer,
    export_network,
    train_network,
)
from tests.tiny_models import SMOLVLM

COMPLETIONS = {"Report: effusion.": " Left effusion. Normal heart.", "Report: none.": " No effusion. Clear lungs."}


@pytest.fixture(scope="module")
def trained():
    tokenizer = load_pretrained(AutoTokenizer.from_pretrained, SMOLVLM, "tokenizer.json")
    pairs = [[tokenizer.encode(text, add_special_tokens=False) for text in pair] for pair in COMPLETIONS.items()]
    examples = [Example(prompt, t, np.array(t)[:, None], np.ones((len(t), 1), np.float32)) for prompt, t in pairs]
    tokens = sorted({token for pair in pairs for sequence in pair for token in sequence})
    torch.manual_seed(0)
    network = ProposerNetwork([UNKNOWN_TOKEN, *tokens])
    train_network(network, examples, epochs=80, learning_rate=0.01)
    return tokenizer, examples, network, GruProposer(export_network(network, tokens, tokenizer))


def test_proposals_depend_on_the_prompt_and_end_with_the_sentence(trained):
    tokenizer, examples, _, proposer = trained
    proposals = [proposer.propose(example.prompt_tokens, [], Sampler(0, 0, 0.7)) for example in examples]
    assert tokenizer.batch_decode(proposals) == [" Left effusion.", " No effusion."]


def test_the_numpy_gru_gives_the_logits_of_the_torch_network_also_after_unknown_tokens(trained):
    _, (example, _), network, proposer = trained
    prompt, tokens = [*example.prompt_tokens, 40_000], [*example.tokens, 40_001, *example.tokens]
    expected = network([Example(prompt, tokens, None, None)]).detach()
    for position, row in enumerate(expected):
        candidates, logits, _ = proposer.predict_next(prompt, tokens[:position])
        known = candidates != UNKNOWN_TOKEN
        assert logits[known] == pytest.approx(row[network.get_indices(candidates[known])].numpy(), abs=0.02)


def test_distillation_writes_a_proposer_whose_vocabulary_covers_the_targets(trained, sft_start, manifest, tmp_path):
    tokenizer = trained[0]
    checkpoint = Checkpoint.open(shutil.copytree(sft_start.directory, tmp_path / "checkpoint"))
    distill_proposer(checkpoint, read_recipe("served", ["sft.recombined=4"]), [manifest], draft_count=2, epochs=1)
    vocabulary = set(GruProposer.open(checkpoint.proposer_path).output_vocabulary)
    assert vocabulary >= {tokenizer.eos_token_id, *tokenizer.encode(" No pneumothorax.", add_special_tokens=False)}
    assert vocabulary.isdisjoint(tokenizer.encode(" zebra", add_special_tokens=False))


def test_the_command_refuses_a_checkpoint_without_a_screener(manifest, tmp_path):
    CheckpointMetadata("plain", "some/base").write(tmp_path)
    result = CliRunner().invoke(main, ["train", "proposer", str(tmp_path), str(manifest)])
    assert (result.exit_code, "calibrated screener, got plain" in result.stderr) == (1, True)

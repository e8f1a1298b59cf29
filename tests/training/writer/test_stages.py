import json
import random
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file
from trl import GRPOTrainer

from sdr_core import InputError, load_radiograph
from sdr_core.datasets.manifest import ManifestStudy, Split, read_manifest
from sdr_core.modeling.chat_template import encode_completion, encode_prompt
from sdr_core.modeling.checkpoint import Checkpoint, CheckpointMetadata
from sdr_core.reports.report import Report
from sdr_core.training.advantages import score_group
from sdr_core.training.curves import read_curves
from sdr_core.training.recipe import read_recipe
from sdr_core.training.writer import adapter, grpo, sft
from sdr_core.training.writer.adapter import load_trainable_writer
from sdr_core.training.writer.batches import append_labels, collate_rows
from sdr_core.training.writer.dpo import train_dpo
from sdr_core.training.writer.rollouts import generate_batch
from sdr_core.training.writer.sft import train_sft
from sdr_core.training.writer.validation import get_selection_score
from tests.tiny_models import TINY_MODELS


def load_adapter_weights(directory):
    return load_file(directory / "adapter_model.safetensors")


def weights_differ(before, after):
    return any(not torch.equal(before[name], after[name]) for name in before)


def compute_log_likelihood(model, prompt, tokens):
    with torch.no_grad():
        return -model(**append_labels(prompt, tokens)).loss.item() * len(tokens)


@pytest.fixture
def varying_reward(monkeypatch):
    """A tiny model writes noise, which the is_token rewards all score alike, and equal rewards give no gradient."""

    def hash_tokens(completion_ids, **_):
        return [sum(ids) % 7 for ids in completion_ids]

    monkeypatch.setitem(grpo.REWARDS, "clinical", hash_tokens)


@pytest.mark.parametrize("architecture", TINY_MODELS)
def test_an_sft_and_a_grpo_step_change_the_weights(architecture, recipe_file, manifest, tmp_path, varying_reward):
    recipe = read_recipe(recipe_file(architecture), ["sft.save_every=10", "grpo = { steps = 2, save_every = 10 }"])
    train_sft(recipe, [manifest], tmp_path / "sft")
    start = Checkpoint.open(tmp_path / "sft")
    assert all(value.any() for value in load_adapter_weights(start.adapter_directory).values())

    grpo.train_grpo(recipe, start, [manifest], tmp_path / "grpo")
    trained = Checkpoint.open(tmp_path / "grpo")
    assert weights_differ(
        load_adapter_weights(start.adapter_directory), load_adapter_weights(trained.adapter_directory)
    )
    assert [stage["stage"] for stage in trained.metadata.training] == ["sft", "grpo"]
    assert (tmp_path / "grpo" / "curves.png").exists()
    curves = {(curve.stage, curve.name): curve for curve in read_curves(trained)}
    assert curves["sft", "loss"] == read_curves(start)[0]
    assert curves["grpo", "reward"].steps == (1, 2)


def test_sft_trains_the_recipes_screener_and_keeps_the_best_step(sft_start):
    assert sft_start.is_calibrated
    assert [entry.finding for entry in sft_start.screener.calibration.findings] == ["mass", "effusion", "cardiomegaly"]
    assert [stage["stage"] for stage in sft_start.metadata.training] == ["screener", "sft"]
    scores = [
        entry for entry in json.loads((sft_start.directory / "curves.json").read_text()) if "val/bertscore" in entry
    ]
    assert len(scores) == 2
    assert sft_start.metadata.training[-1]["step"] == max(scores, key=get_selection_score)["step"]


def test_a_second_process_waits_for_the_screener_before_it_joins_the_process_group(
    recipe_file, manifest, tmp_path, monkeypatch
):
    def join_group(**_):
        raise ConnectionError

    monkeypatch.setattr(sft, "PartialState", join_group)
    with ThreadPoolExecutor(1) as pool:
        with FileLock(tmp_path / ".out.lock"):
            second = pool.submit(train_sft, read_recipe(recipe_file()), [manifest], tmp_path / "out")
            assert not wait([second], timeout=0.5).done
        assert isinstance(second.exception(), ConnectionError)


def test_references_are_pooled_only_among_studies_with_the_same_findings_and_sides():
    texts = ["Left effusion.", "Right effusion.", "Small left pleural effusion.", *["No effusion."] * 4, "Scoliosis."]
    studies = [ManifestStudy("", Split.TRAIN, Path(), report=Report((text,))) for text in texts]
    references = grpo.sample_references(studies, frozenset({"effusion"}), 3, random.Random(0))
    assert references[:3] == [[0, 2], [1], [2, 0]]
    for index, indices in enumerate(references[3:], 3):
        assert indices[0] == index and len(set(indices)) == 3 and min(indices) >= 3
    assert grpo.sample_references(studies, frozenset(), 1, random.Random(0)) == [[index] for index in range(8)]


def test_a_grpo_step_uses_the_advantages_of_score_group_and_favors_the_best_draft(
    sft_start, recipe_file, manifest, tmp_path, monkeypatch
):
    study, weights = read_manifest(manifest, "train")[1], read_recipe().grpo.rewards
    recipe = read_recipe(recipe_file(), [f"grpo.rewards={{{', '.join(f'{n}={w}' for n, w in weights.items())}}}"])
    dataset = grpo.build_dataset(sft_start, [study], frozenset({"effusion"}), 0)
    trainer = grpo.build_trainer(sft_start, dataset, [], recipe, tmp_path)
    processor, text = trainer.processing_class, "Report: none."
    prompt = encode_prompt(processor, sft_start.prepare_image(load_radiograph(study.frontal)), text)
    sentences = ("Left pleural effusion.", "No pleural effusion.", "Cardiomegaly.")
    texts = [*(f"Findings: {sentence}\nImpression: {sentence}" for sentence in sentences), "Pleural effusion."]
    completions = [encode_completion(processor, text, completion) for completion in texts]
    monkeypatch.setattr(grpo, "sample_rollouts", lambda *_: (prompt["input_ids"].tolist() * 4, completions))

    def compute_margin():
        best, worse = (compute_log_likelihood(trainer.model, prompt, tokens) for tokens in completions[:2])
        return best - worse

    before = compute_margin()
    trainer.train()
    assert compute_margin() > before
    scores = score_group(texts, study.report, dataset[0]["cue"])
    assert len(set(scores.components["consistency"])) > 1
    assert scores.advantages == pytest.approx(list(trainer._logs["advantages"]), abs=1e-4)
    assert trainer.state.log_history[0]["reward"] == pytest.approx(sum(scores.rewards) / 4)


@pytest.mark.parametrize("architecture", TINY_MODELS)
def test_scoring_groups_as_trees_gives_trls_own_likelihoods_and_gradients(
    architecture, recipe_file, manifest, tmp_path, monkeypatch
):
    monkeypatch.setattr(adapter, "select_dtype", lambda _: torch.float32)
    recipe = read_recipe(recipe_file(architecture), ["grpo.temperature=0.8"])
    start, studies = Checkpoint(CheckpointMetadata("tiny", recipe.base)), read_manifest(manifest, "train")
    trainer = grpo.build_trainer(start, grpo.build_dataset(start, studies, frozenset(), 0), [], recipe, tmp_path)
    processor, films = trainer.processing_class, [start.prepare_image(load_radiograph(s.frontal)) for s in studies[:2]]
    images = [films[0], films[1], films[0]]
    texts = ["Report.", "Report on this film.", "Report."]
    prompts = collate_rows(
        [encode_prompt(processor, *pair) for pair in zip(images, texts, strict=True)], processor, "left"
    )
    drafts = processor.tokenizer(
        ["No acute disease.", "Clear.", "No effusion."], padding=True, padding_side="right", add_special_tokens=False
    ).convert_to_tensors("pt")
    ids, mask = (torch.cat([prompts[key], drafts[key]], 1) for key in ("input_ids", "attention_mask"))
    is_token, options = drafts["attention_mask"].bool(), {"images": [[i] for i in images], "compute_entropy": True}

    def score_completions(trainer_class):
        log_probs, entropies, _ = trainer_class._get_per_token_logps_and_entropies(
            trainer, trainer.model, ids, mask, is_token.shape[1], **options
        )
        trained = [weight for weight in trainer.model.parameters() if weight.requires_grad]
        loss = log_probs[is_token] @ torch.linspace(-1, 2, is_token.sum())
        return log_probs[is_token], entropies[is_token], torch.autograd.grad(loss, trained)

    torch.testing.assert_close(
        score_completions(grpo.TreeGrpoTrainer), score_completions(GRPOTrainer), atol=1e-3, rtol=1e-3
    )


def test_a_resumed_run_equals_an_uninterrupted_one(sft_start, recipe_file, manifest, tmp_path, varying_reward):
    recipe = read_recipe(recipe_file(), ["grpo.steps=4", "grpo.save_every=2"])
    uninterrupted, resumed = tmp_path / "uninterrupted", tmp_path / "resumed"
    grpo.train_grpo(recipe, sft_start, [manifest], uninterrupted)
    shutil.copytree(uninterrupted, resumed)
    # Simulate a process that was killed while it saved step 4.
    (resumed / "work/checkpoint-4/trainer_state.json").write_text('{"global_st')
    (resumed / "work/checkpoint-4/adapter_model.safetensors").unlink()
    grpo.train_grpo(recipe, sft_start, [manifest], resumed)

    assert weights_differ(
        load_adapter_weights(uninterrupted / "work/checkpoint-2"),
        load_adapter_weights(uninterrupted / "work/checkpoint-4"),
    )
    assert not weights_differ(
        load_adapter_weights(uninterrupted / "work/checkpoint-4"), load_adapter_weights(resumed / "work/checkpoint-4")
    )
    assert not weights_differ(
        load_adapter_weights(uninterrupted / "adapter"), load_adapter_weights(resumed / "adapter")
    )


def test_two_processes_train_under_accelerate(sft_start, recipe_file, manifest, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", port, "-m", "sdr_app"]
    command = ["train", "grpo", manifest, "--start", sft_start.directory, "--recipe", recipe_file(), "--out", tmp_path]
    subprocess.run([*launch, *command, "--set", "grpo.steps=2"], check=True, timeout=300)

    assert {path.name for path in tmp_path.glob("work/checkpoint-2/rng*")} == {"rng_state_0.pth", "rng_state_1.pth"}
    assert weights_differ(
        load_adapter_weights(sft_start.adapter_directory),
        load_adapter_weights(Checkpoint.open(tmp_path).adapter_directory),
    )


def test_dpo_raises_the_likelihood_of_the_preferred_report(sft_start, recipe_file, manifest, tmp_path):
    film = manifest.parent / "1.png"
    pair = {"image": str(film), "chosen": "Findings: Left effusion.", "rejected": "Findings: Clear lungs."}
    (tmp_path / "pairs.jsonl").write_text(json.dumps(pair))
    train_dpo(read_recipe(recipe_file()), sft_start, tmp_path / "pairs.jsonl", tmp_path / "out")

    def compute_margin(checkpoint):
        model, processor = load_trainable_writer(checkpoint)
        prompt = encode_prompt(processor, checkpoint.prepare_image(load_radiograph(film)), "Report: none.")
        chosen, rejected = (
            encode_completion(processor, "Report: none.", pair[side]) for side in ("chosen", "rejected")
        )
        return compute_log_likelihood(model, prompt, chosen) - compute_log_likelihood(model, prompt, rejected)

    assert compute_margin(Checkpoint.open(tmp_path / "out")) > compute_margin(sft_start)


def test_batched_rollouts_are_seeded_and_hold_no_image_token(sft_start, manifest):
    model, processor = load_trainable_writer(sft_start)
    image = sft_start.prepare_image(load_radiograph(manifest.parent / "0.png"))
    prompts = [encode_prompt(processor, image, text) for text in ("Report.", "Report this film.")]
    drafts = generate_batch(model, processor, prompts, 1, 1.0, 6)
    assert (
        drafts
        == generate_batch(model, processor, prompts, 1, 1.0, 6)
        != generate_batch(model, processor, prompts, 2, 1.0, 6)
    )
    assert all(len(draft) == 6 and processor.image_token_id not in draft for draft in drafts)


def test_an_output_directory_with_other_contents_is_refused(sft_start, recipe_file, manifest, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        train_sft(read_recipe(recipe_file()), [manifest], tmp_path)
    with pytest.raises(InputError, match="another recipe"):
        train_sft(read_recipe(recipe_file()), [manifest], sft_start.directory)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_damaged_film_stops_the_run_before_training(recipe_file, manifest, tmp_path):
    shutil.copytree(manifest.parent, tmp_path / "data")
    (tmp_path / "data/3.png").write_bytes(b"")
    with pytest.raises(InputError, match="row 5: The file is empty"):
        train_sft(read_recipe(recipe_file()), [tmp_path / "data/studies.csv"], tmp_path / "out")
    assert not (tmp_path / "out").exists()

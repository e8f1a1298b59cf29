import pytest

import sdr_models
from sdr_core import InputError
from sdr_core.modeling.checkpoint import Checkpoint
from sdr_core.training.recipe import read_recipe, serialize_recipe


@pytest.mark.parametrize("path", sorted(sdr_models.RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_a_shipped_recipe_reads_the_same_as_windows_saves_it(path, tmp_path):
    (tmp_path / "copy.toml").write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_recipe(tmp_path / "copy.toml") == read_recipe(path.stem)


def test_an_override_keeps_the_other_settings():
    changed = read_recipe("served", ["sft.epochs=7"]).sft
    assert (changed.epochs, changed.learning_rate) == (7, read_recipe("served").sft.learning_rate)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("sft.epoch=2", "sft.epoch: no such setting"),
        ("grpo.learning_rate=-1", "grpo.learning_rate: Input should be greater than 0"),
        ("grpo.rewards={bleu=1}", "grpo.rewards.bleu"),
        ('screener.findings=["gout"]', "'gout' is not a known finding"),
        ('prompt="Report."', r"\$cue"),
        ("name=bare", "not TOML"),
    ],
)
def test_a_bad_setting_is_named(override, cause):
    with pytest.raises(InputError, match=cause):
        read_recipe("served", [override])


def test_an_override_of_the_rewards_replaces_them():
    assert read_recipe("served", ["grpo.rewards={format=0.1, chamfer=1}"]).grpo.rewards == {"format": 0.1, "chamfer": 1}


def test_a_prompt_that_holds_only_the_cue_also_gets_what_is_ruled_out():
    assert read_recipe("served", ['prompt="Report $cue."']).prompt == "Ruled out: $denials. Report $cue."


@pytest.mark.parametrize("stage", ["sft", "grpo"])
def test_a_stage_is_stored_under_the_keys_that_the_served_checkpoint_has(stage):
    (stored,) = (entry["recipe"] for entry in Checkpoint.open().metadata.training if entry["stage"] == stage)
    serialized = serialize_recipe(read_recipe(), stage)
    assert (serialized.keys(), serialized[stage].keys()) == (stored.keys(), stored[stage].keys())


def test_a_renamed_field_keeps_its_key():
    recipe = read_recipe("served", ["screener.doubt=0.3", "screener.certainty=0.5"])
    assert (recipe.screener.logit_scale, recipe.screener.hedge_probability) == (0.3, 0.5)
    assert serialize_recipe(recipe, "screener")["screener"].items() >= {"doubt": 0.3, "certainty": 0.5}.items()

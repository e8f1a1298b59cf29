import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.drafter import Drafter
from sdr_core.drafting.events import Matched
from sdr_core.drafting.run import Run
from sdr_core.errors import InputError
from sdr_core.evaluation.journal import Journal, RunRecord
from sdr_core.evaluation.model_spec import ModelSpec, build_model_specs
from sdr_core.evaluation.outcomes import CachedCorpus, replay_variants
from sdr_core.evaluation.trials import plan_trials
from sdr_core.evaluation.variants import build_main_variants, build_rule_variants
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.checkpoint import ADAPTER_DIRECTORY, PROMPT_FILE, CheckpointMetadata
from sdr_core.settings import Policy, Settings
from tests.evaluation.scripted import REPORTS, ScriptedGenerator, write_dataset


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("studies"))[1]


@pytest.fixture(scope="module")
def drafter():
    return Drafter(ScriptedGenerator(), Corpus.build({str(n): report for n, report in enumerate(REPORTS)}, "three"))


@pytest.fixture(scope="module")
def events(drafter, studies):
    return list(
        drafter.draft(load_radiograph(studies[1].frontal), Settings(k=4, seed=5, policy=Policy.OFF), override=True)
    )


def test_a_replayed_variant_ends_as_a_live_run_with_its_settings_does(drafter, studies, events):
    variants = [*build_main_variants(4).values(), *build_rule_variants(3).values()]
    outcomes, _ = replay_variants(events, variants, CachedCorpus(drafter.corpus))
    for settings in variants:
        live = Run.of(drafter.draft(load_radiograph(studies[1].frontal), replace(settings, seed=5), override=True))
        assert (outcomes[settings].report, outcomes[settings].tokens) == (live.winner.report, live.tokens)


def test_a_journal_round_trips_all_events_but_matches(tmp_path, events):
    Journal(tmp_path, {"K": 4}).append("key", RunRecord(events, 1.5, frozenset({"edema"})))
    expected = [event for event in events if not isinstance(event, Matched)]
    assert Journal(tmp_path, {"K": 4})["key"] == RunRecord(expected, 1.5, frozenset({"edema"}))


def test_a_journal_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "runs.jsonl").write_text(json.dumps({"key": "a", "recipe": {"format": 2}}))
    with pytest.raises(InputError, match="newer release"):
        Journal(tmp_path, {})


def test_a_trial_does_not_depend_on_the_order_the_limit_or_the_other_seeds(studies):
    all_trials = plan_trials(studies, [1, 2])
    assert plan_trials(studies[::-1], [2], limit=3) == [seeds[1:] for seeds in all_trials[:3]]
    assert len({trial.seed for seeds in all_trials for trial in seeds}) == 12


def test_a_model_is_identified_by_its_weights_and_not_by_its_path(tmp_path):
    original, copied = tmp_path / "original", tmp_path / "copied"
    (original / ADAPTER_DIRECTORY).mkdir(parents=True)
    CheckpointMetadata("small", "some/base").write(original)
    (original / PROMPT_FILE).write_text("Report on this film.")
    (original / ADAPTER_DIRECTORY / "adapter_model.safetensors").write_bytes(b"one")
    shutil.copytree(original, copied)
    assert ModelSpec("a", str(original)).compute_fingerprint() == ModelSpec("b", str(copied)).compute_fingerprint()
    (copied / ADAPTER_DIRECTORY / "adapter_model.safetensors").write_bytes(b"two")
    assert ModelSpec("a", str(original)).compute_fingerprint() != ModelSpec("a", str(copied)).compute_fingerprint()


def test_a_model_named_twice_is_refused():
    with pytest.raises(InputError, match="named twice"):
        build_model_specs(["runs/best", "runs/best/"])


def test_generating_needs_none_of_the_scoring_libraries():
    modules = "generation", "metrics.radeval", "leakage"
    code = "".join(f"import sdr_core.evaluation.{name}\n" for name in modules) + "import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"matplotlib", "sacrebleu", "rouge_score"}.isdisjoint(loaded)

"""`sdr eval` from end to end. Only the model is scripted."""

import json
import re
import shutil

import pytest
from click.testing import CliRunner

from sdr_app.cli import main
from sdr_core.drafting.drafter import Drafter
from sdr_core.evaluation.comparison import ABNORMAL, NORMAL, ORACLE, SCREENER, SHUFFLED
from sdr_core.evaluation.variants import DEFAULT, UNPRUNED
from sdr_core.settings import Settings
from tests.evaluation.scripted import ScriptedGenerator, write_dataset


class EvalRunner:
    def __init__(self, directory, patch):
        self.manifest, _ = write_dataset(directory)
        self.out = directory / "out"
        self.loaded = []
        patch.setenv("SDR_CACHE_DIR", str(directory / "cache"))
        patch.setattr(Drafter, "load", self.load)

    def load(self, model, corpus, **_):
        self.loaded.append(ScriptedGenerator(blind=model == "blind"))
        return Drafter(self.loaded[-1], corpus)

    def run(self, *arguments):
        arguments = ["eval", self.manifest, "--out", self.out, "--model", "sighted", "-k", 4, *arguments]
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    @property
    def results(self):
        return json.loads((self.out / "results.json").read_text())

    def get_value(self, name, metric, model="sighted", group="all", table="lines"):
        (line,) = (line for line in self.results[table] if (line["model"], line["name"]) == (model, name))
        return line["scores"][group][metric]["value"]


@pytest.fixture
def runner(tmp_path, monkeypatch):
    return EvalRunner(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def completed(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        runner = EvalRunner(tmp_path_factory.mktemp("completed"), patch)
        assert runner.run("--model", "blind", "--seed", 1, "--seed", 2).exit_code == 0
    return runner


def test_a_model_that_uses_the_film_beats_every_image_blind_control(completed):
    assert completed.results["studies"] == {"all": 6, "normal": 2, "abnormal": 4}
    assert (
        completed.get_value(DEFAULT, "f1")
        == completed.get_value(ORACLE, "f1")
        == completed.get_value(DEFAULT, "specificity")
        == 1
    )
    assert completed.get_value(SHUFFLED, "f1") < 0.6
    assert (completed.get_value(NORMAL, "f1", None), completed.get_value(NORMAL, "specificity", None)) == (0, 1)
    # It names five findings in each of six studies, and four of those are present.
    assert completed.get_value(ABNORMAL, "f1", None) == pytest.approx(2 * 4 / (30 + 4), abs=1e-4)
    for metric in ("bertscore", "bleu4", "rouge_l", "similarity_cosine", "similarity_clinical"):
        assert (
            1
            > completed.get_value(DEFAULT, metric, group="abnormal")
            > completed.get_value(NORMAL, metric, None, "abnormal")
        )


def test_models_are_compared_with_the_first_on_the_same_studies(completed):
    assert completed.get_value("Default minus sighted's", "f1", "blind", table="differences") == -1
    assert completed.get_value("Default minus sighted's", "bertscore", "blind", "normal", "differences") == 0


def test_results_json_keeps_its_field_names(completed):
    results = completed.results
    assert " ".join(results) == (
        "split studies seeds k corpus_reports seconds failures lines differences detections by_k by_threshold"
    )
    assert list(results["lines"][0]) == ["kind", "model", "name", "scores"]
    assert list(results["detections"][0]) == ["kind", "model", "finding", "positives", "scores"]
    assert list(results["by_k"][DEFAULT][0]) == ["k", "threshold", "margin", "scores"]
    assert list(results["seconds"]["sighted"]) == ["value", "low", "high"]


def test_tokens_saved_are_counted_against_the_same_drafts_unpruned(completed):
    # The normal, cardiomegaly and effusion reports have 15, 13 and 13 words with their headings.
    assert completed.get_value(UNPRUNED, "tokens") == 15 + 3 * (15 + 13 + 13) / 3
    saved = 1 - completed.get_value(DEFAULT, "tokens") / completed.get_value(UNPRUNED, "tokens")
    assert 0 < completed.get_value(DEFAULT, "tokens_saved") == pytest.approx(saved, abs=1e-3)
    assert completed.get_value("Default minus no pruning", "f1", table="differences") == 0


def test_the_margin_is_swept_beside_the_published_threshold(completed):
    curves = completed.results["by_threshold"]
    assert [point["margin"] for point in curves[DEFAULT]] == [Settings.margin, 0.005, 0.01, 0.02, 0.05]
    assert {point["margin"] for point in curves["As published"]} == {None}
    assert curves[DEFAULT][0]["scores"]["tokens_saved"]["value"] == completed.get_value(DEFAULT, "tokens_saved")
    # The scripted drafts with the same findings are identical.
    assert (completed.get_value(DEFAULT, "same_winner"), completed.get_value(DEFAULT, "pruned_by_distance")) == (1, 0)


def test_the_sweep_over_k_uses_the_first_drafts(completed):
    f1 = {point["k"]: point["scores"]["f1"]["value"] for point in completed.results["by_k"][UNPRUNED]}
    assert (list(f1), f1[1], f1[4]) == ([1, 2, 4], 0, 1)


def test_each_finding_has_its_sensitivity_and_its_count(completed):
    found = {
        (row["model"], row["finding"]): (row["positives"], row["scores"]["recall"]["value"])
        for row in completed.results["detections"]
        if row["kind"] == "model"
    }
    assert found["sighted", "effusion"] == (2, 1)
    assert found["blind", "effusion"] == (2, 0)


def test_the_report_is_self_contained_and_no_output_holds_a_study_id(completed):
    page = (completed.out / "report.html").read_text()
    assert page.count('<img src="data:image/svg+xml') == 2
    assert not re.search(r"https?://|<script|<link", page)
    assert "RadGraph F1 and CheXbert F1 were not run" in page
    assert f"| sighted: {DEFAULT} | 1.000 |" in (completed.out / "results.md").read_text()
    assert not any(b"MRN" in path.read_bytes() for path in completed.out.rglob("*.*"))


def test_shards_draft_each_study_once_and_scoring_loads_no_model(runner, completed):
    for shard in ("1/2", "2/2"):
        assert runner.run("--seed", 1, "--seed", 2, "--shard", shard).exit_code == 0
    assert not (runner.out / "results.json").exists()
    assert sorted(runner.loaded[0].seeds + runner.loaded[1].seeds) == sorted(set(completed.loaded[0].seeds))
    assert runner.run("--seed", 1, "--seed", 2).exit_code == 0
    assert len(runner.loaded) == 2
    assert runner.results["by_threshold"] == completed.results["by_threshold"]


def test_a_killed_evaluation_drafts_only_what_is_missing(runner):
    runner.run("--shard", "1/1")
    (journal,) = runner.out.rglob("*.jsonl")
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(lines[:4]) + lines[4][:500])
    runner.run("--shard", "1/1")
    runner.run("--shard", "1/1")
    assert [len(model.seeds) for model in runner.loaded] == [6, 2]


def test_a_changed_film_is_drafted_again(runner):
    runner.run("--shard", "1/1")
    shutil.copy(runner.manifest.parent / "4.png", runner.manifest.parent / "3.png")
    runner.run("--shard", "1/1")
    assert [len(model.seeds) for model in runner.loaded] == [6, 1]


def test_it_does_not_resume_with_other_settings(runner):
    runner.run("--shard", "1/1", "--limit", 2)
    assert "made with another K" in runner.run("-k", 2).output
    assert "made with another model or prompt" in runner.run("--prompt", "examples").output


def test_a_study_that_fails_is_reported_and_the_rest_are_scored(runner):
    (runner.manifest.parent / "4.png").write_bytes(b"not a film")
    result = runner.run()
    assert result.exit_code == 1
    assert [failure["place"] for failure in runner.results["failures"]] == ["row 6"]
    assert runner.results["studies"]["all"] == 5
    assert "row 6, sighted" in result.output
    assert "row 6, sighted" in (runner.out / "report.html").read_text()


def test_a_corpus_of_the_whole_manifest_is_refused_and_one_of_train_is_not(runner, tmp_path):
    build = ["corpus", "build", str(runner.manifest), "--out", str(tmp_path / "corpus")]
    assert "Indexed 9 reports" in CliRunner().invoke(main, build).output
    assert "holds reports of the val split" in runner.run("--corpus", tmp_path / "corpus").output
    assert not runner.loaded
    assert "Indexed 3 reports" in CliRunner().invoke(main, [*build, "--split", "train"]).output
    assert runner.run("--corpus", tmp_path / "corpus", "--shard", "1/6").exit_code == 0


def test_no_film_goes_to_a_hosted_model_without_consent(runner, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    assert "--send-pixels" in runner.run("--model", "openai:gpt-4o-mini").output
    assert not runner.loaded


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2"])
def test_an_invalid_shard_is_refused(runner, shard):
    assert "I from 1 to N" in runner.run("--shard", shard).output


@pytest.mark.parametrize("options", [(), ("--pruned",)])
def test_labels_alone_give_false_denials_and_sides(runner, completed, options):
    rows = [
        "frontal,split,effusion,pneumothorax,boxes",
        '2.png,val,1,0,"[[""effusion"", 0.6, 0.7, 0.9, 0.9]]"',
        '5.png,val,1,,"[[""effusion"", 0.1, 0.7, 0.4, 0.9]]"',
        "0.png,val,0,1,",
        "8.png,val,,0,",
    ]
    runner.manifest.write_text("\n".join(rows))
    (corpus,) = (completed.manifest.parent / "cache").rglob("sdr-corpus.json")
    assert runner.run("--corpus", corpus.parent, *options).exit_code == 0
    # The last film's effusion is unknown, so naming it is no error. The normal draft denies the pneumothorax.
    assert runner.get_value(DEFAULT, "precision") == 1
    assert runner.get_value(DEFAULT, "false_denial") == runner.get_value(DEFAULT, "false_all_clear") == 0.3333
    assert runner.get_value(DEFAULT, "side_right") == runner.get_value(DEFAULT, "side_opposite") == 0.5
    assert runner.get_value(NORMAL, "false_denial", None) == 1
    by_finding = {row["finding"]: row["scores"] for row in runner.results["detections"] if row["kind"] == "model"}
    assert [by_finding[name]["false_denial"]["value"] for name in ("effusion", "pneumothorax")] == [0, 1]
    assert "BERTScore |" not in (runner.out / "results.md").read_text()


def test_pruned_runs_score_as_the_replayed_default_does(runner, completed):
    assert runner.run("--pruned", "--seed", 1, "--seed", 2).exit_code == 0
    for metric in ("f1", "bertscore", "tokens", "finished"):
        assert runner.get_value(DEFAULT, metric) == pytest.approx(completed.get_value(DEFAULT, metric), abs=1e-3)


def test_the_served_model_is_evaluated_beside_its_screener(tmp_path, monkeypatch):
    monkeypatch.setenv("SDR_CACHE_DIR", str(tmp_path / "cache"))
    manifest, _ = write_dataset(tmp_path)
    result = CliRunner().invoke(main, ["eval", str(manifest), "--out", str(tmp_path), "-k", "2", "--limit", "2"])
    assert result.exit_code == 0, result.output
    lines = {
        line["name"]: line["scores"]["all"] for line in json.loads((tmp_path / "results.json").read_text())["lines"]
    }
    assert lines[DEFAULT]["bertscore"]["value"] > 0
    assert lines[UNPRUNED]["tokens"]["value"] > 20
    assert "f1" in lines[SCREENER]

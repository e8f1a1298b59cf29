import shutil

from click.testing import CliRunner

import sdr_models
from sdr_app.cli import main
from sdr_core import Drafter, Settings, load_radiograph
from sdr_core.drafting.run import Run
from sdr_core.imaging.loading import sample_film
from sdr_core.modeling.checkpoint import Checkpoint, Detection
from sdr_core.reports.assertions import list_named_findings


def run_measure(*arguments):
    return CliRunner().invoke(main, ["train", "measure", *map(str, arguments)], catch_exceptions=False)


def test_measure_stores_the_counts_of_the_labelled_findings(drafter, tmp_path, monkeypatch):
    directory = shutil.copytree(sdr_models.SERVED, tmp_path / "model")
    monkeypatch.setattr(Drafter, "load", lambda *_, **__: drafter)
    runs = [Run.of(drafter.draft(load_radiograph(sample_film()), Settings(seed=seed))) for seed in (0, 1)]
    (found, *_), second = (sorted(list_named_findings(run.winner.report.texts)) for run in runs)
    for name in ("a", "b"):
        shutil.copy(sample_film(), tmp_path / f"{name}.dcm")
    (tmp_path / "labels.csv").write_text(f"frontal,split,{found},hernia\na.dcm,val,1,1\nb.dcm,val,0,1\n")

    result = run_measure(tmp_path / "labels.csv", "--model", directory)

    expected = {found: Detection(1, 1 + (found in second), 1), "hernia": Detection(2, 0, 0)}
    assert Checkpoint.open(directory).metadata.detection == expected
    assert "hernia: found 0 of 2, in 0 mentions" in result.stdout


def test_measure_refuses_a_base_model(manifest):
    assert "not a checkpoint directory" in run_measure(manifest, "--model", "some/base").stderr

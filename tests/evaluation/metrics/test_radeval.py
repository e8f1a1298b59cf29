"""`sdr eval --radeval` against a package with RadEval 2.2.1's layout and bugs, since its weights are a download."""

import sys

import pytest

from sdr_core.evaluation.metrics.radeval import compute_radeval_terms
from tests.evaluation.test_evaluate import EvalRunner

SOURCES = {
    "__init__.py": """
def RadEval(metrics, per_sample):
    from .metrics.radgraph import F1RadGraph
    return F1RadGraph("all", "radgraph-xl")
""",
    "metrics/rewards.py": "def compute_reward(reference, draft): return float(reference == draft)",
    "metrics/radgraph.py": """
import os
from RadEval.metrics.rewards import compute_reward

def F1RadGraph(reward_level, model_type, cuda=None):
    if os.environ.get("FAIL_DOWNLOAD"):
        raise Exception("Cannot download the file")
    assert cuda == -1
    return lambda refs, hyps: (0, list(map(compute_reward, refs, hyps)), [], [])
""",
    "metrics/f1chexbert/f1chexbert.py": """
class F1CheXbert:
    def __init__(self, device): pass
    def get_labels(self, texts): return [[int(word in text) for word in ("effusion", "edema")] for text in texts]
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    directory = tmp_path / "packages" / "radeval"
    for name, source in SOURCES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(source)
    monkeypatch.syspath_prepend(directory.parent)
    monkeypatch.setenv("SDR_DEVICE", "cpu")
    yield directory
    for name in [name for name in sys.modules if name.lower().split(".")[0] == "radeval"]:
        del sys.modules[name]


def test_a_release_that_imports_itself_under_the_wrong_case_scores(package):
    assert compute_radeval_terms(["effusion", "effusion"], ["effusion", "effusion, edema"]) == [
        {"radgraph": (1, 1), "chexbert": (2, 2)},
        {"radgraph": (0, 1), "chexbert": (2, 3)},
    ]


@pytest.mark.parametrize("cause", ["Cannot download", "No module named 'zq_missing'"])
def test_a_scorer_that_cannot_load_stops_the_evaluation_before_any_draft(package, tmp_path, monkeypatch, cause):
    if cause == "Cannot download":
        monkeypatch.setenv("FAIL_DOWNLOAD", "1")
    else:
        (package / "__init__.py").write_text("import zq_missing")
    runner = EvalRunner(tmp_path, monkeypatch)
    result = runner.run("--radeval")
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert (runner.loaded, runner.out.exists()) == ([], False)

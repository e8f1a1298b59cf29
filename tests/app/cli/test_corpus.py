from click.testing import CliRunner

from sdr_app.cli import main
from sdr_core.corpus.corpus import Corpus
from sdr_core.reports.report import Report


def test_a_folder_of_reports_becomes_a_corpus_that_names_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/MRN4711.txt").write_text("Patient: MRN4711\nFindings: Clear lungs.\nImpression: Normal chest.")
    (tmp_path / "notes/MRN4712.txt").write_text("")
    result = CliRunner().invoke(main, ["corpus", "build", "notes"])
    assert "Left out 1 " in result.output
    assert Corpus.open(tmp_path / "corpus").get_report("report-1") == Report(("Clear lungs.",), ("Normal chest.",))
    assert not any(b"MRN" in path.read_bytes() for path in (tmp_path / "corpus").iterdir())


def test_a_folder_that_is_not_a_corpus_is_never_replaced(tmp_path):
    (tmp_path / "a.txt").write_text("Clear lungs.")
    result = CliRunner().invoke(main, ["corpus", "build", str(tmp_path), "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]

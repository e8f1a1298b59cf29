import json

import psycopg
import pydicom
import pytest
from click.testing import CliRunner

from sdr_app.cli import main
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import add_film, add_review, add_run


@pytest.fixture
def sdr(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, stdin=None: CliRunner().invoke(main, line, stdin, {"SDR_DATA_DIR": str(data_dir)})


@pytest.fixture
def saved_reviews(store):
    run = add_run(store, add_file(store, file_of(film_dataset())))
    add_review(store, run)
    add_review(store, run, based_on=1)


def test_accounts_are_added_changed_and_removed(sdr, store):
    sdr("user add lead-reader --admin", "first secret\nfirst secret\n")
    sdr("user add reader-a --password-stdin", "first secret\n")
    assert sdr("user list").stdout == "lead-reader\tadmin\nreader-a\treader\n"
    sdr("user passwd reader-a --password-stdin", " second secret\r\n")
    assert store.users.sign_in("reader-a", " second secret")
    assert [sdr("user remove reader-a").exit_code for _ in range(2)] == [0, 1]
    actions = [json.loads(line)["action"] for line in sdr("audit").stdout.splitlines()]
    assert actions == ["added user", "added user", "set password", "signed in", "removed user"]


def test_records_go_to_standard_output_with_earlier_revisions_on_request(sdr, saved_reviews):
    def export_revisions(options):
        return [json.loads(line)["revision"] for line in sdr(f"export --format jsonl {options}").stdout.splitlines()]

    assert (export_revisions(""), export_revisions("--earlier-revisions")) == ([2], [1, 2])
    assert json.loads(sdr("export --format fhir").stdout)["resourceType"] == "DiagnosticReport"


def test_pairs_find_their_images_and_warn_of_burned_in_names(sdr, saved_reviews, tmp_path):
    assert "burned into the pixels" in sdr("export --format pairs -o out/mine.jsonl").stderr
    pairs = tmp_path / "out" / "mine.jsonl"
    assert (pairs.parent / json.loads(pairs.read_text().splitlines()[0])["image"]).is_file()
    assert pairs.stat().st_mode & 0o077 == 0


def test_each_review_of_a_dicom_film_becomes_an_sr_file(sdr, saved_reviews, store, tmp_path):
    add_review(store, add_run(store, add_film(store, "a.png")))
    sdr("export --format sr -o reports")
    assert [pydicom.dcmread(path).InstanceNumber for path in (tmp_path / "reports").iterdir()] == [2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--format sr", "with -o"), ("--format pairs -o p.jsonl", "no preference pairs"), ("-o .", "not a file")],
)
def test_an_export_that_cannot_be_made_is_reported(sdr, store, options, cause):
    result = sdr(f"export {options}")
    assert (result.exit_code, cause in result.stderr) == (1, True)


@pytest.mark.parametrize(
    "command", ["export -o keep.csv", "export --format sr -o reports", "audit", "user list", "user remove a"]
)
@pytest.mark.parametrize("directory", ["typo", "."])
def test_a_command_that_reads_creates_no_store(sdr, tmp_path, command, directory):
    (tmp_path / "keep.csv").write_text("kept")
    result = sdr(f"{command} --data-dir {directory}")
    assert (result.exit_code, "holds no SDR database" in result.stderr) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"keep.csv": "kept"}


@pytest.mark.services
def test_a_command_that_reads_creates_no_table(sdr, tmp_path, postgresql_url):
    assert "no SDR tables" in sdr(f"audit --database-url {postgresql_url}").stderr
    with psycopg.connect(postgresql_url) as connection:
        assert connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall() == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["csv", "jsonl", "fhir", "pairs"])
def test_an_export_replaces_only_an_earlier_export_of_its_format(sdr, saved_reviews, tmp_path, kind):
    (tmp_path / "notes").write_text('{"kind": "notes"}')
    sdr(f"export --format {'jsonl' if kind == 'csv' else 'csv'} -o other")
    for name in ("notes", "other", "data/sdr.sqlite"):
        start = (tmp_path / name).read_bytes()[:16]
        result = sdr(f"export --format {kind} -o {name}")
        assert (result.exit_code, (tmp_path / name).read_bytes()[:16]) == (1, start)
    (tmp_path / "output").touch()
    assert [sdr(f"export --format {kind} -o output").exit_code for _ in range(2)] == [0, 0]


def test_an_export_without_records_replaces_nothing(sdr, saved_reviews, store, tmp_path):
    sdr("export -o study.csv")
    expected = (tmp_path / "study.csv").read_bytes()
    store.studies.delete(next(store.readings.iterate_records()).study.id, "admin")
    assert "no records" in sdr("export -o study.csv").stderr
    assert (tmp_path / "study.csv").read_bytes() == expected
    assert [sdr("export -o new.csv").exit_code for _ in range(2)] == [0, 0]

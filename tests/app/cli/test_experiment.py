import json

import pytest
from click.testing import CliRunner

from sdr_app.cli import main
from sdr_app.store.users import User
from sdr_core.reports.report import Report
from tests.app.services.experiments.samples import list_tasks, save_answer, write_csv, write_inputs
from tests.app.store.samples import EFFUSION, NORMAL

CREATE = "experiment create trial studies.csv --drafts drafts.csv"


@pytest.fixture
def sdr(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path, 3)
    return lambda line: CliRunner().invoke(main, line, env={"SDR_DATA_DIR": str(data_dir)}, catch_exceptions=False)


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_an_experiment_goes_from_creation_to_exports(sdr, store, tmp_path):
    reworded = Report(("No effusion is seen.",), ("Normal chest.",))
    write_inputs(tmp_path, 3, {"new": EFFUSION, "old": NORMAL, "reworded": reworded})
    manifest_rows = [("study_id", "frontal"), *((f"zqid{n}", f"zqid{n}-f.png") for n in (1, 2, 3))]
    write_csv(tmp_path / "studies.csv", manifest_rows)
    assert "3 of 3 studies are ready" in sdr(f"{CREATE} --reader a --reader b").stdout
    first, second, _ = list_tasks(store, store.experiments.get("trial"), "a")
    save_answer(store, first, "a", NORMAL)
    save_answer(store, second, "a", skipped=True, comment="Rotated.")
    assert sdr("experiment list").stdout.splitlines()[1:] == [
        "trial\t3 of 3 studies drafted, 2 of 6 answers",
        "  a\t2 of 3",
        "  b\t0 of 3, not started",
    ]

    answer, skip = parse_lines(sdr("export --format jsonl --experiment trial").stdout)
    assert (answer["experiment"], answer["source_id"], answer["places"]) == ("trial", "zqid1", [2, 1, 2])
    assert [draft["arm"] for draft in answer["drafts"]] == ["new", "old", "reworded"]
    assert (skip["kind"], skip["comment"], skip["places"]) == ("skip", "Rotated.", [None] * 3)
    assert sdr("export --format jsonl --experiment default").stdout == ""
    for flag, expected in (("", {"new"}), ("--include-paraphrases", {"new", "reworded"})):
        sdr(f"export --format pairs -o pairs.jsonl {flag}")
        assert {pair["rejected_arm"] for pair in parse_lines((tmp_path / "pairs.jsonl").read_text())} == expected

    assert [sdr(f"experiment results trial -o {name}").exit_code for name in ("r.html", "r.html", "drafts.csv")] == [
        0,
        0,
        1,
    ]
    assert "100.0%" in sdr("experiment results trial").stdout and "100.0%" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("drafts.csv", "zqid2,zqbeta", "zqid9,zqbeta", "drafts.csv, row 5 (line 8): study_id is not"),
        ("drafts.csv", "zqid2,zqbeta", "zqid2,zqbetta", "drafts.csv, row 5 (line 8): the model 'zqbetta' has no draft"),
        ("drafts.csv", "zqid2,zqbeta", "zqid1,zqbeta", "row 5 (line 8): it repeats the study_id and model of row 3"),
        ("drafts.csv", "zqid2,zqbeta", "zqid2,", "drafts.csv, row 5 (line 8): model is empty"),
        ("drafts.csv", f'"{NORMAL}"', "", "drafts.csv, row 3 (line 4): text is empty"),
        ("drafts.csv", f'"{NORMAL}"', "Findings:", "drafts.csv, row 3 (line 4): text has no sentence"),
        ("drafts.csv", "model", "arm", "drafts.csv has no column named model"),
        ("studies.csv", "zqid3,", "zqid1,", "studies.csv, row 4: the same study_id is in row 2"),
        ("studies.csv", "zqid3-f.png", "absent.png", "studies.csv, row 4: there is no frontal film"),
        ("studies.csv", "zqid3-l.png", "drafts.csv", "studies.csv, row 4: the lateral film cannot be used"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_created(sdr, store, tmp_path, data_dir, file, old, new, message):
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    result = sdr(CREATE)
    assert result.exit_code == 1 and message in result.stderr
    assert (store.readings.list_studies(), len(store.experiments.list_all())) == ([], 1)
    assert list((data_dir / "films").iterdir()) == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reader a --reader A", "named twice"),
        ("--readers-per-study 1", "needs named readers"),
        ("--reader a --readers-per-study 2", "readers_per_study must be in 1..1, got 2"),
        ("--rule random", "needs a model"),
        ("--reference-arm --show-reference", "would identify the reference arm"),
        ("--split val", "no column named split"),
        ("--model ./absent", "absent"),
    ],
)
def test_an_invalid_protocol_is_refused(sdr, store, flags, message):
    result = sdr(f"{CREATE} {flags}")
    assert result.exit_code == 1 and message in result.stderr
    assert store.readings.list_studies() == []


def test_a_reader_needs_an_account_once_the_server_has_accounts(sdr, store):
    store.users.add(User("Reader-A", admin=False), "long enough", "test")
    assert "'reader-b' has no account" in sdr(f"{CREATE} --reader reader-a --reader reader-b").stderr
    sdr(f"{CREATE} --reader reader-a")
    assert store.experiments.get("trial").protocol.readers == ("Reader-A",)


def test_files_as_a_spreadsheet_saves_them_give_the_same_experiment(sdr, store, tmp_path):
    manifest = (tmp_path / "studies.csv").read_text().replace(",", ";").replace("study_id", "Study ID")
    (tmp_path / "studies.csv").write_text(f"Reader study;;;;\n\n{manifest};;;;\n", encoding="utf-8-sig", newline="\r\n")
    drafts = (tmp_path / "drafts.csv").read_text().replace(",", "\t").replace("model", " MODEL ")
    (tmp_path / "drafts.csv").write_text(drafts, encoding="utf-16", newline="\r\n")
    sdr(CREATE)
    assert [set(task.options) for task in list_tasks(store, store.experiments.get("trial"), "a")] == [
        {EFFUSION, NORMAL}
    ] * 3

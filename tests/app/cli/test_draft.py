import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from sdr_app.cli import main
from sdr_core import Drafter, load_radiograph
from tests.imaging.films import dicom as encode_dicom


@pytest.fixture
def run_cli(drafter, monkeypatch):
    """`sdr draft`, on the real model, loaded once."""
    monkeypatch.setattr(Drafter, "load", lambda *_, **__: drafter)
    return lambda *arguments: CliRunner().invoke(main, ["draft", *map(str, arguments)])


def test_ctrl_c_ends_a_batch_without_unwinding_and_leaves_whole_lines(shared):
    films = sorted((shared / "data/nih_val").rglob("*.jpg"))[:20]
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import sdr_app.__main__"
    with subprocess.Popen([sys.executable, "-c", code, "draft", "--json", *films], stdout=subprocess.PIPE) as process:
        first_line = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        studies = [json.loads(line) for line in (first_line, *process.stdout)]
    assert process.returncode == -signal.SIGINT and len(studies) < len(films) == 20


def test_the_process_exits_with_its_status_its_whole_output_and_no_warning(shared, tmp_path):
    command = [sys.executable, "-m", "sdr_app", "draft", shared / "data/dicom/chest_dx_1.dcm", tmp_path / "missing"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "Warning" in result.stderr) == (1, False)
    assert result.stdout.rstrip().endswith("Not for clinical use.")


def test_every_chest_film_gets_a_complete_winner(run_cli, shared):
    films = sorted((shared / "data/dicom").glob("chest_*"))
    assert len(films) == 8
    for film in films:
        # This file is stored mirrored, so the gate refuses it.
        options = ["--override"] if film.name == "chest_mono1_jpeg_no_body_part.dcm" else []
        study = json.loads(run_cli(film, "--json", "--seed", 1, *options).stdout)
        winner = study["drafts"][study["selected"]]
        assert (study["source"], winner["status"], len(study["drafts"])) == (str(film), "complete", 8)
        assert {sentence["section"] for sentence in winner["sentences"]} == {"findings", "impression"}
        assert all(sentence["match"]["report_id"] for d in study["drafts"] for sentence in d["sentences"])


def test_a_seed_reproduces_a_run_and_pruning_only_shortens_drafts(run_cli, shared):
    film = shared / "data/dicom/chest_dx_1.dcm"
    first, again, unpruned = (run_cli(film, "--json", "--seed", 5, *more).stdout for more in ([], [], ["--no-prune"]))
    assert first == again
    pairs = list(zip(json.loads(first)["drafts"], json.loads(unpruned)["drafts"], strict=True))
    assert all(full["sentences"][: len(short["sentences"])] == short["sentences"] for short, full in pairs)
    assert sum(short["tokens"] for short, _ in pairs) < sum(full["tokens"] for _, full in pairs)


def test_refused_files_do_not_stop_the_others(run_cli, shared, tmp_path):
    (tmp_path / "empty.dcm").touch()
    dicom = shared / "data/dicom"
    files = [tmp_path / "empty.dcm", tmp_path / "missing.dcm", dicom / "tibia_rle.dcm", dicom / "chest_dx_2.dcm"]
    result = run_cli(*files, "--json", "-k", 2)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 1
    assert [line["source"] for line in lines] == list(map(str, files))
    assert ["error" in line for line in lines] == [True, True, True, False]


def test_plain_output_is_a_report_that_says_what_was_not_assessed(run_cli, shared):
    output = run_cli(shared / "data/dicom/chest_dx_3.dcm").stdout
    assert output.startswith("Findings: ")
    assert "\nImpression: " in output
    assert "Not assessed: " in output


def test_override_drafts_from_a_refused_film_and_says_so(run_cli, shared):
    study = json.loads(run_cli(shared / "data/dicom/tibia_rle.dcm", "--override", "--json", "-k", 1).stdout)
    assert any(notice.startswith("Overridden: ") for notice in study["notices"])


def test_a_second_frontal_film_is_named_and_a_lateral_is_not(run_cli, shared, tmp_path):
    for name, view in (("1", "PA"), ("2", ""), ("3", "LL")):
        pixels = load_radiograph(shared / f"data/dicom/chest_dx_{name}.dcm").resize_to_fit(256)
        (tmp_path / name).write_bytes(encode_dicom(pixels, np.uint8, StudyInstanceUID="1.1", ViewPosition=view))
    (note,) = (line for line in run_cli(tmp_path, "-k", 1).stdout.splitlines() if "another frontal" in line)
    assert f"did not see: {tmp_path / '2'}." in note
    assert f"from {tmp_path / '1'} only" in note


def test_the_margin_is_validated_and_recorded(run_cli, shared):
    film = shared / "data/dicom/chest_dx_1.dcm"
    assert json.loads(run_cli(film, "--json", "-k", 1, "--margin", 0.02).stdout)["settings"]["margin"] == 0.02
    for value in (-0.1, "nan"):
        assert "margin must be between 0 and 1" in run_cli(film, "--margin", value).stderr


def test_a_film_leaves_the_machine_only_with_consent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    result = CliRunner().invoke(main, ["draft", "missing.dcm", "--model", "openai:gpt-4o-mini"])
    assert result.exit_code == 1
    assert "--send-pixels" in result.stderr


def test_help_loads_no_heavy_library():
    probe = "import sys, sdr_app.cli; print({'torch', 'numpy', 'gradio', 'sqlalchemy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


OFFLINE = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.getaddrinfo", "socket.connect") and sys.exit(event))
from sdr_core import Drafter, Settings, load_radiograph
from sdr_core.imaging.loading import sample_film
drafter = Drafter.load()
drafter.corpus.encode(["No corpus holds this sentence."])
print(list(drafter.draft(load_radiograph(sample_film()), Settings(k=1)))[-1].kind)
"""


def test_with_the_models_cached_drafting_asks_nothing_of_the_network(drafter):
    drafter.corpus.encode(["This fetches the encoder if the corpus was cached without it."])
    assert subprocess.check_output([sys.executable, "-c", OFFLINE], text=True).strip() == "selected"

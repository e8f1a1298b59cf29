import csv
import io
import json
from zipfile import ZipFile

import pytest
from PIL import Image

from sdr_app.exports.files import write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.store.answers import Answer, ErrorKind, ErrorMark
from sdr_core.errors import InputError
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import BIG_HEART, EFFUSION, NORMAL, add_review, add_run, list_options, ranks_for


@pytest.fixture
def study(store):
    study = add_file(store, file_of(film_dataset()))
    add_run(store, study, blinded=True, picks={"clinical": 1})
    return study


def export_bytes(store, kind):
    file = io.BytesIO()
    write_export(store, kind, file, "admin")
    return file.getvalue()


def save_answer(store, study, *best_first, reader="a", **fields):
    store.annotations.save(study.id, reader, Answer(ranks_for(store, study, reader, *best_first), **fields), based_on=0)


def export_pairs(store):
    lines = ZipFile(io.BytesIO(export_bytes(store, ExportFormat.PAIRS))).read("pairs.jsonl").splitlines()
    return sorted((pair["chosen"], pair["rejected"]) for pair in map(json.loads, lines))


def test_an_answer_is_exported_by_draft_whatever_order_it_was_shown_in(store, study):
    option = list_options(store, study, "a").index(NORMAL)
    save_answer(store, study, EFFUSION, BIG_HEART, error_marks=(ErrorMark(option, 2, ErrorKind.FALSE_FINDING, True),))
    record = json.loads(export_bytes(store, ExportFormat.JSONL))
    assert (record["preferred"], record["places"], record["rule_picks"]) == ([1], [3, 1, 3, 2], {"clinical": 1})
    assert record["errors"] == [
        {"drafts": [0, 2], "sentence": NORMAL.impression[0], "kind": "false_finding", "significant": True}
    ]
    assert (record["drafts"][1]["text"], record["settings"]["seed"]) == (str(EFFUSION), 7)
    assert (store.audit.list_entries()[-1].actor, store.audit.list_entries()[-1].action) == ("admin", "exported")


def test_csv_holds_what_jsonl_holds_and_no_formula(store, study):
    comments = ["=1+1", "+1", "-1", "@SUM(A1)", '\t=1,"2"\r\n=3']
    for comment in comments:
        save_answer(store, study, NORMAL, reader=f"={comments.index(comment)}", comment=comment)
    add_review(store, add_run(store, study))
    review, *answers = rows = list(
        csv.DictReader(io.StringIO(export_bytes(store, ExportFormat.CSV).decode("utf-8-sig"), ""))
    )
    assert [(row["reader"], row["comment"]) for row in answers] == [(f"'={n}", f"'{c}") for n, c in enumerate(comments)]
    assert review["final_text"].endswith("Impression: Small effusion.")
    assert {key for line in export_bytes(store, ExportFormat.JSONL).splitlines() for key in json.loads(line)} == set(
        rows[0]
    )


@pytest.mark.parametrize("kind", [ExportFormat.CSV, ExportFormat.JSONL, ExportFormat.PAIRS])
def test_no_identifier_is_exported_even_if_a_reader_types_it(store, study, kind):
    header = study.film.header
    typed = f"Mrs PRÜFFALL (zqone), MRN884213, acc55107, 2024-01-31, 19510304, {header.study_uid}, {study.film.name}"
    save_answer(store, study, EFFUSION, comment=typed)
    add_review(store, add_run(store, study), findings=typed)
    data = export_bytes(store, kind).lower()
    identifiers = [
        "ffall",
        "zqone",
        "884213",
        "acc55107",
        "2024-01",
        "20240131",
        "19510304",
        header.study_uid,
        "_chest",
    ]
    assert [word for word in identifiers if word.encode() in data] == []
    assert b"effusion" in data


def test_pairs_follow_ranks_and_skip_ties_and_unacceptable_drafts(store, study):
    save_answer(store, study, EFFUSION)
    save_answer(store, study, NORMAL, reader="b", none_acceptable=True)
    assert export_pairs(store) == sorted([(str(EFFUSION), str(NORMAL)), (str(EFFUSION), str(BIG_HEART))])


def test_an_edit_is_preferred_to_its_draft_and_to_the_draft_that_was_offered(store, study):
    run = add_run(store, study)
    add_review(store, run, "b", draft=0, findings=" ".join(NORMAL.findings), impression=NORMAL.impression[0])
    add_review(store, run, "c", impression="")
    with pytest.raises(InputError, match="no preference pairs"):
        export_bytes(store, ExportFormat.PAIRS)
    text = add_review(store, run).text
    assert export_pairs(store) == sorted([(text, str(EFFUSION)), (text, str(NORMAL))])


def test_a_pairs_image_is_a_bare_png(store, study):
    save_answer(store, study, EFFUSION)
    archive = ZipFile(io.BytesIO(export_bytes(store, ExportFormat.PAIRS)))
    image = Image.open(archive.open(json.loads(archive.read("pairs.jsonl").splitlines()[0])["image"]))
    assert (image.format, image.mode, image.size, image.info) == ("PNG", "L", (48, 64), {})


def test_a_note_without_a_draft_is_exported_with_no_model_fields(store):
    study = add_file(store, file_of(film_dataset()))
    store.reviews.save_note(study.id, study.film.id, "a", findings="Wrong exam.", impression="", seconds=1, based_on=0)
    record = json.loads(export_bytes(store, ExportFormat.JSONL))
    assert record["final_text"].startswith("Findings: Wrong exam.")
    assert [record[key] for key in ("model", "corpus", "settings", "selected", "edit_distance")] == [None] * 5
    assert (record["drafts"], record["preferred"]) == ([], [])
    assert b"Wrong exam." in export_bytes(store, ExportFormat.CSV)
    assert b"Wrong exam." in export_bytes(store, ExportFormat.SR)
    assert "with no model draft" in json.loads(export_bytes(store, ExportFormat.FHIR))["conclusion"]

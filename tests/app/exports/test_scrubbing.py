import io
import json
from zipfile import ZipFile

import pytest
from pydicom import Dataset

from sdr_app.exports.files import write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.store.answers import Answer
from sdr_core.reports.report import Report
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.store.samples import EFFUSION, NORMAL, add_film, add_review, add_run, ranks_for

PATIENT = {"PatientName": "Müller^José", "PatientID": "00482913", "PatientBirthDate": "19540203"}


def export_bytes(store, kind):
    file = io.BytesIO()
    write_export(store, kind, file, "admin")
    return file.getvalue()


def export_comments(store, study, comments):
    """Each comment as it is exported."""
    add_run(store, study, blinded=True)
    answer = Answer(ranks_for(store, study, "a", NORMAL), comment="\n".join(comments))
    store.annotations.save(study.id, "a", answer, based_on=0)
    return json.loads(export_bytes(store, ExportFormat.JSONL))["comment"].split("\n")


def add_patient(store, file_name="a.dcm", **elements):
    return add_file(store, file_of(film_dataset(**elements)), file_name)


def assert_removed(store, study, identifiers):
    comments = export_comments(store, study, [f"Seen {text} today." for text in identifiers])
    pairs = zip(identifiers, comments, strict=True)
    assert [text for text, comment in pairs if set(comment.split()[1:-1]) != {"[removed]"}] == []


@pytest.mark.parametrize(
    "elements",
    [
        {"ReferringPhysicianName": "No Referring Physician"},
        {"PatientName": "NO NAME", "PatientID": "NONE", "AccessionNumber": "T10", "StudyID": "120"},
        {"PatientName": "Small^Left", "ReferringPhysicianName": "Swan^Do"},
        {"PatientName": "Normal^Chest", "ReferringPhysicianName": "Long^May", "PatientID": "CHEST"},
        {"PatientName": "Lies^Zenker", "file_name": "covid-19/no pneumothorax.dcm"},
        {"PatientID": "COVID-19", "file_name": "zenker_pouch.dcm"},
    ],
)
def test_model_text_and_clinical_words_survive_any_header(store, elements):
    model_text = ("No pneumothorax.", "Zenker pouch, as on 01/02/2010.", "A small effusion lies at the left base.")
    draft = Report(model_text, ("Normal Chest.",))
    typed = (
        "No pneumothorax. NO EFFUSION. Told the Dr. No edema. Small Left Effusion. Long Swan-Ganz catheter; none lies "
        "at T10, does it? It may be 120 mm. Ribs 8/9/10, 10-12-15 mm. COVID-19, no pneumothorax. Normal Chest. "
        f"{model_text[1]}"
    )
    run = add_run(store, add_patient(store, **elements), (NORMAL, draft))
    review = add_review(store, run, findings=typed, impression="Small effusion.")
    record = json.loads(export_bytes(store, ExportFormat.JSONL))
    assert [each["text"] for each in record["drafts"]] == [str(NORMAL), str(draft)]
    assert (record["draft_text"], record["final_text"]) == (str(draft), review.text)
    assert len(ZipFile(io.BytesIO(export_bytes(store, ExportFormat.PAIRS))).read("pairs.jsonl").splitlines()) == 2


def test_variants_of_a_name_an_id_and_a_birth_date_are_removed(store):
    names = ["Mueller", "Muller Jose", "Müllers", "MÜLLER", "josé", "Mu\u0308ller", "JoseMuller", "Müller's"]
    codes = ["482913", "0482913", "000482913", "0048-2913", "482 913"]
    dates = ["03021954", "02031954", "030254", "540203", "3 2 1954", "3. Februar 1954", "Feb 3 '54", "3/2/54"]
    assert_removed(store, add_patient(store, **PATIENT), names + codes + dates)


@pytest.mark.parametrize(
    ("name", "variants"),
    [
        ("MUELLER^JOERG", ["Müller", "Jörg", "jorg"]),
        ("Weiß^Søren", ["Weiss", "Soeren", "Soren"]),
        ("O'Brien-Łukasz^Ann", ["OBrien", "O'Brien", "Lukasz", "ann"]),
        ("Иванов^Пётр", ["Ivanov", "ИВАНОВ"]),
        ("Yamada^Taro=山田^太郎", ["山田太郎", "yamada"]),
    ],
)
def test_transliterations_of_a_name_are_removed(store, name, variants):
    assert_removed(store, add_patient(store, PatientName=name), variants)


def test_identifiers_that_only_the_original_file_holds_are_removed(store):
    other = Dataset()
    other.PatientID = "NHS-7741902"
    elements = {
        "OtherPatientIDs": ["X9930412", "55120077"],
        "OtherPatientIDsSequence": [other],
        "OtherPatientNames": "Zqmaiden",
        "PerformingPhysicianName": "Zqdoctor",
        "PatientTelephoneNumbers": "555 0100 223",
        "PatientAddress": "12 Zqstreet Road",
    }
    identifiers = ["X9930412", "55120077", "7741902", "zqmaiden", "Zqdoctor", "5550100223", "12 Zqstreet Road"]
    assert_removed(store, add_patient(store, **elements), identifiers)


def test_a_missing_film_is_scrubbed_by_its_stored_header(store, data_dir):
    study = add_patient(store, **PATIENT)
    (data_dir / "films" / study.film.id).unlink()
    assert_removed(store, study, ["Mueller", "482913"])


def test_a_name_that_is_also_a_word_is_removed_where_it_is_used_as_a_name(store):
    study = add_patient(store, PatientName="Small^Zqjohn", ReferringPhysicianName="Young^Mark")
    expected = {
        "Mr Small has a small effusion.": "Mr [removed] has a small effusion.",
        "Zqjohn Small. Small effusion.": "[removed] [removed]. Small effusion.",
        "SMALL, ZQJOHN": "[removed], [removed]",
        "Told Zqjohn, Small effusion.": "Told [removed], Small effusion.",
        "Mark Young called. Young adult; ask Young.": "[removed] [removed] called. Young adult; ask [removed].",
    }
    assert export_comments(store, study, expected) == list(expected.values())


def test_a_draft_that_transcribes_an_identifier_is_withheld_whole(store):
    labelled = Report(("The label reads MULLER JOSE 482913.", "No pneumothorax."), ("Normal.",))
    run = add_run(store, add_patient(store, **PATIENT), (EFFUSION, labelled))
    add_review(store, run, findings=" ".join(labelled.findings))
    record = json.loads(export_bytes(store, ExportFormat.JSONL))
    assert [each["text"] for each in record["drafts"]] == [str(EFFUSION), "[removed]"]
    assert record["draft_text"] == "[removed]"
    assert "reads [removed] [removed] [removed]. No pneumothorax." in record["final_text"]


def test_dates_are_removed(store):
    dates = ["31/01/2024", "1/31/24", "31.1.2024", "31 Jan 2024", "January 31st, 2024", "31-JAN-24", "31012024"]
    assert_removed(store, add_film(store), dates)


def test_clinical_words_and_numbers_are_not_taken_for_identifiers(store):
    study = add_film(store, "effusion.png", patient_name="Li^A", patient_id="1", accession="12")
    text = "A 1.5 cm nodule and 12 mm line; ribs 5/6/7, T10/11/12; left effusion may 2 be 1.2 x 3.45 cm."
    assert export_comments(store, study, [f"{text} Li."]) == [f"{text} [removed]."]


def test_a_name_that_only_the_file_name_holds_is_removed(store):
    study = add_film(store, "zqfirst_zqlast_normal_chest.png")
    comments = export_comments(store, study, ["Zqfirst Zqlast again. Normal chest for Mr. Zqlast (Zqfirst)."])
    assert comments == ["[removed] [removed] again. Normal chest for Mr. [removed] ([removed])."]

"""Each dataset's published layout, filled with model-written text."""

import csv
import gzip
import json

import pytest
from click.testing import CliRunner
from PIL import Image

from sdr_app.cli import main
from sdr_core.datasets.manifest import read_manifest
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.reports.report import Report

MIMIC_REPORT = """                                 FINAL REPORT
 EXAMINATION:  CHEST (PA AND LAT)

 INDICATION:  ___ with cough

 FINDINGS:

 The heart is enlarged.  There is no
 pleural effusion.

 IMPRESSION:

 Cardiomegaly.
"""
REPORT = Report(("The heart is enlarged.", "There is no pleural effusion."), ("Cardiomegaly.",))


def write_file(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


@pytest.fixture
def manifest(tmp_path):
    return tmp_path / "out" / "studies.csv"


@pytest.fixture
def run(manifest):
    return lambda *words: CliRunner().invoke(main, ["dataset", "import", *map(str, words), "--out", str(manifest)])


@pytest.fixture
def mimic(tmp_path):
    films = [
        ("ap", "50000001", "10000001", "train", "AP"),
        ("pa", "50000001", "10000001", "train", "PA"),
        ("side", "50000001", "10000001", "train", "LL"),
        ("portable", "50000002", "11000002", "validate", "AP"),
        ("side-alone", "50000003", "11000003", "test", "LATERAL"),
        ("brief", "50000004", "11000004", "test", "PA"),
    ]
    jpg, reports = tmp_path / "jpg", tmp_path / "reports"
    splits = ["dicom_id,study_id,subject_id,split", *(",".join(film[:4]) for film in films)]
    write_file(jpg / "mimic-cxr-2.0.0-split.csv.gz", "\n".join(splits))
    metadata = ["dicom_id,subject_id,study_id,ViewPosition,Rows", *(f"{f[0]},{f[2]},{f[1]},{f[4]},9" for f in films)]
    write_file(jpg / "mimic-cxr-2.0.0-metadata.csv.gz", "\n".join(metadata))
    for film, study, patient, _, _ in films:
        stem = f"files/p{patient[:2]}/p{patient}/s{study}"
        write_file(jpg / stem / f"{film}.jpg")
        write_file(reports / f"{stem}.txt", "IMPRESSION: No change." if film == "brief" else MIMIC_REPORT)
    return jpg, reports


def test_mimic_keeps_its_official_split_and_prefers_the_pa_film(run, manifest, mimic):
    result = run("mimic", *mimic)
    train, val = read_manifest(manifest)
    assert (train.study_id, train.patient_id, train.split) == ("s50000001", "p10000001", "train")
    assert (train.frontal.name, train.lateral.name, train.report) == ("pa.jpg", "side.jpg", REPORT)
    assert (val.split, val.frontal.name, val.lateral) == ("val", "portable.jpg", None)
    assert "1 left out, with no film known to be frontal" in result.output
    assert "1 left out of test, with one section only" in result.output


def test_list_items_without_full_stops_stay_apart(run, manifest, mimic):
    write_file(mimic[1] / "files/p10/p10000001/s50000001.txt", "IMPRESSION:\n1. no edema\n2. effusion on the left")
    run("mimic", *mimic)
    assert read_manifest(manifest)[0].report.impression == ("no edema", "effusion on the left")


def test_an_incomplete_download_error_names_the_missing_file(run, manifest, mimic):
    jpg, reports = mimic
    assert "mimic-cxr-2.0.0-split.csv.gz is not in" in run("mimic", reports).output
    assert "3 left out, with no report" in run("mimic", jpg).output
    write_file(jpg / "mimic-cxr-2.0.0-metadata.csv.gz", "dicom_id\nap")
    assert "lacks one of the columns dicom_id, ViewPosition" in run("mimic", jpg, reports).output
    assert not manifest.exists()


def test_an_existing_manifest_is_never_overwritten(run, manifest, mimic):
    write_file(manifest, "mine")
    assert "already exists" in run("mimic", *mimic).output
    assert manifest.read_text() == "mine"


def test_rexgradient_keeps_its_official_split_and_writes_no_formula(run, manifest, tmp_path):
    for name in ("train", "valid", "test"):
        films = [f"deid_png/{name}/a/studies/1/series/{number}/instances/1.png" for number in (1, 2)]
        study = {
            "PatientID": f"={name}",
            "Findings": " ".join(REPORT.findings),
            "Impression": None if name == "train" else "1. Cardiomegaly.",
            "ImagePath": [f"../{film}" for film in films],
            "ImageViewPosition": ["LATERAL", "POSTERO_ANTERIOR"],
        }
        write_file(tmp_path / f"metadata/{name}_metadata_view_position.json", json.dumps({f"p{name}_a1_s1": study}))
        for film in films:
            write_file(tmp_path / film)
    run("rexgradient", tmp_path)
    train, val, test = read_manifest(manifest)
    assert [study.split for study in (train, val, test)] == ["train", "val", "test"]
    assert (train.report, val.report, val.patient_id) == (Report(REPORT.findings), REPORT, "=valid")
    assert (val.frontal.parts[-3], val.lateral.parts[-3]) == ("2", "1")
    assert not any(cell.startswith("=") for row in csv.reader(manifest.read_text().splitlines()) for cell in row)


def test_open_i_finds_the_frontal_by_its_pixels_and_takes_the_split_from_r2gen(run, manifest, tmp_path):
    films = ["CXR2_IM-0652-2001", "CXR2_IM-0652-1001"]
    write_file(
        tmp_path / "ecgen-radiology/2.xml",
        f"""<eCitation><uId id="CXR2"/><MedlineCitation><Article><Abstract>
        <AbstractText Label="INDICATION">Cough.</AbstractText>
        <AbstractText Label="FINDINGS">{" ".join(REPORT.findings)}</AbstractText>
        <AbstractText Label="IMPRESSION">Cardiomegaly.</AbstractText></Abstract></Article></MedlineCitation>
        <MeSH><major>Cardiomegaly/mild</major><automatic>Pleural Effusion</automatic></MeSH>
        <parentImage id="{films[0]}"/><parentImage id="{films[1]}"/></eCitation>""",
    )
    write_file(tmp_path / "annotation.json", json.dumps({"train": [], "val": [{"id": "CXR2_IM-0652"}], "test": []}))
    Image.new("L", (256, 256), 90).save(tmp_path / f"{films[0]}.png")
    load_radiograph(sample_film()).resize_to(256, 256).save(tmp_path / f"{films[1]}.png")
    run("openi", tmp_path)
    (study,) = read_manifest(manifest)
    assert (study.split, study.frontal.stem, study.report, study.labels) == ("val", films[1], REPORT, {"cardiomegaly"})

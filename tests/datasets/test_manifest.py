from collections import Counter

import pytest

from sdr_core.datasets.manifest import read_manifest
from sdr_core.errors import InputError
from sdr_core.reports.report import Report

HEADER = "study_id,patient_id,split,frontal,findings,impression,mesh"
FIRST = "A,p1,train,films/a.png,,Small left pleural effusion.,"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "films").mkdir()
    for name in "abc":
        (tmp_path / "films" / f"{name}.png").touch()

    def write_and_read(*lines, split=None):
        (tmp_path / "studies.csv").write_text("\n".join(lines))
        return read_manifest(tmp_path / "studies.csv", split)

    return write_and_read


def test_a_study_has_its_film_beside_the_manifest_and_its_report_in_sentences(read, tmp_path):
    (study,) = read(HEADER, FIRST, r"B,p2,Validation,films\b.png,Big heart. Clear lungs.,Stable.,", split="val")
    assert study.frontal == tmp_path / "films" / "b.png"
    assert study.report == Report(("Big heart.", "Clear lungs."), ("Stable.",))
    assert (study.study_id, study.split, study.location) == ("B", "val", "row 3")


def test_truth_is_the_codes_or_else_what_the_report_names(read):
    uncoded, coded, other = read(
        HEADER,
        FIRST,
        "B,p2,val,films/b.png,Edema.,Edema.,Cardiomegaly/mild",
        "C,p3,val,films/c.png,Clear lungs.,Nipple shadow.,Nipple Shadow",
    )
    assert (uncoded.labels, uncoded.true_findings, uncoded.is_normal) == (None, {"effusion"}, False)
    assert coded.labels == coded.true_findings == {"cardiomegaly"}
    assert (other.true_findings, other.is_normal) == (frozenset(), False)


def test_labels_alone_make_a_manifest_in_nih_words_or_ours(read):
    abnormal, healthy = read(
        "frontal,split,labels", "films/a.png,train,Infiltration|Pleural_Thickening;mass", "films/b.png,val,No Finding"
    )
    assert (abnormal.study_id, abnormal.labels, abnormal.report) == (
        "films/a.png",
        {"opacity", "pleural_thickening", "mass"},
        Report(),
    )
    assert (healthy.labels, healthy.is_normal) == (frozenset(), True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("B,p2,val,films/z.png,Clear.,Normal.,", "row 3: there is no frontal film at .*z.png"),
        ("B,p2,val,,Clear.,Normal.,", "row 3: frontal is empty"),
        (f"B,p2,val,{'Clear lungs. ' * 30},Clear.,Normal.,", "row 3: frontal is not the path of a file"),
        (",p2,val,films/b.png,Clear.,Normal.,", "row 3: study_id is empty"),
        ("B,p2,val,films/b.png,Clear.,,", "row 3: the impression section is empty"),
        ("B,p2,test,films/b.png,,Normal.,", "row 3: the findings section is empty"),
        ("A,p2,val,films/b.png,Clear.,Normal.,", "row 3: the same study is in row 2"),
        ("B,p2,holdout,films/b.png,Clear.,Normal.,", "row 3: the split must be one of train, val, test, not 'holdout'"),
        ("B,p1,val,films/b.png,Clear.,Normal.,", "row 3: this patient is in val here and in train in row 2"),
        ("B,p2,val,films/../films/a.png,Clear.,Normal.,", "row 3: this film is in val here and in train in row 2"),
        (f"B,p2,val,films/b.png,{'Clear. ' * 4000},Normal.,", "row 3: the report is longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_named_with_its_cause(read, row, message):
    with pytest.raises(InputError, match=message):
        read(HEADER, FIRST, row)


def test_a_patient_in_two_splits_stops_the_reading_of_either(read):
    with pytest.raises(InputError, match="this patient"):
        read(HEADER, FIRST, "B,p1,test,films/b.png,Clear.,Normal.,", split="train")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["study_id,split,frontal,findings", "A,train,films/a.png,Clear."], "no column named impression"),
        (["frontal,labels", "films/a.png,Mass"], "no column named split"),
        (["frontal,split,labels", "films/a.png,train,Masss"], "row 2: 'masss' is not a known finding"),
        (["frontal,split,labels", "films/a.png,train,"], "row 2: it has no label"),
        ([HEADER, "B,p2,val,films/b.png,Clear.,Normal.,"], "no study in the train split"),
    ],
)
def test_an_incomplete_manifest_error_names_the_cause(read, lines, message):
    with pytest.raises(InputError, match=message):
        read(*lines, split="train")


def test_the_open_i_and_nih_tables_are_manifests(shared):
    studies = read_manifest(shared / "data/openi/studies.csv")
    assert Counter(study.split for study in studies) == {"train": 2532, "val": 294, "test": 590}
    films = read_manifest(shared / "data/nih/labels.csv")
    assert (len(films), sum("opacity" in film.labels for film in films)) == (4841, 811)

import pytest

from sdr_core import InputError
from sdr_core.datasets.labels import Box
from sdr_core.datasets.manifest import read_manifest


@pytest.fixture
def read_row(tmp_path):
    def read_study(header, cells):
        (tmp_path / "a.png").touch()
        (tmp_path / "labels.tsv").write_text(f"frontal\tsplit\t{header}\na.png\ttrain\t{cells}\n")
        return read_manifest(tmp_path / "labels.tsv")[0]

    return read_study


def test_a_label_column_holds_a_label_a_probability_or_nothing(read_row):
    study = read_row("Effusion\tMass\tOpacity\tEdema\tPleural Thickening", "1.0\tFALSE\t1,0E-01\t\tyes")
    assert study.true_findings == {"effusion", "pleural_thickening"}
    assert study.probabilities["opacity"] == 0.1
    assert [study.get_label(name) for name in ("effusion", "mass", "opacity", "edema", "nodule")] == [
        True,
        False,
        None,
        None,
        None,
    ]


def test_boxes_give_a_side_and_a_zone(read_row):
    study = read_row("labels\tboxes", 'Effusion\t[["Effusion", 0.6, 0.6, 0.9, 0.9]]')
    assert study.boxes == (Box("effusion", 0.6, 0.6, 0.9, 0.9),)
    assert (study.details["effusion"].side, study.details["effusion"].zone) == ("left", "lower")


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("mass\tboxes", '1\t[["mass", 0.5, 0.5, 1.2, 0.9]]', "outside the image"),
        ("mass\tboxes", '1\t[["mass", 120, 80, 200, 160]]', "fractions from 0 to 1"),
        ("mass\tboxes", '1\t[["mass", 0.6, 0.5, 0.4, 0.9]]', "is empty"),
        ("mass\tboxes", '1\t[["mass", NaN, 0.5, 0.6, 0.9]]', "outside the image"),
        ("mass\tboxes", '1\t[["gout", 0.1, 0.1, 0.4, 0.4]]', "'gout' is not a known finding"),
        ("mass\tboxes", '1\t[["mass", 0.1, 0.1]]', "JSON list"),
        ("mass\tboxes", "1\t7", "JSON list"),
        ("mass", "-1", "must be 1, 0, a probability or empty"),
        ("mass\tedema", "\t", "no label"),
        ("labels", "Gout", "'gout' is not a known finding"),
    ],
)
def test_a_bad_label_or_box_names_its_row(read_row, header, cells, cause):
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        read_row(header, cells)

import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sdr_core.errors import InputError
from sdr_core.tables import read_table, read_text

COLUMNS = ("study_id", "findings")
CLEAN = 'study_id,findings\nA,"Clear, dry; fine."\nB,Edema.\n'
CELLS = [{"study_id": "A", "findings": "Clear, dry; fine."}, {"study_id": "B", "findings": "Edema."}]


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, columns=COLUMNS, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", columns)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("study_id,findings", " Study ID , FINDINGS "),
        CLEAN.replace("\nB", "\n\n,\n  \nB") + ",,\n",
        "Findings\nExported on Monday, by the archive\n\n" + CLEAN,
        CLEAN.replace("\nB", "\nstudy_id,findings\nB"),
        'sep=;\nstudy_id;findings\nA;"Clear, dry; fine."\nB;Edema.\n',
        "study_id\tfindings\nA\tClear, dry; fine.\nB\tEdema.",
        'note|findings|StudyId|\nx|Clear, dry; fine.|A|\n|"Edema."|B|\n',
        'study_id, findings\nA, "Clear, dry; fine."\nB, Edema. \n',
        "\n".join(json.dumps({"Study ID": c["study_id"], "findings": c["findings"], "x": {}}) + "\r\n" for c in CELLS),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    assert [row.cells for row in read(text).rows] == CELLS


def test_one_column_needs_no_quotes_around_its_commas(read):
    table = read('Report\nClear, dry.\n"Two\nlines."\n', ["report"])
    assert [row["report"] for row in table.rows] == ["Clear, dry.", "Two\nlines."]


def test_json_lists_numbers_and_nulls_become_text(read):
    table = read('{"study_id": 7, "findings": ["Edema.", "No mass."]}\n{"study_id": "B", "findings": null}')
    assert [tuple(row.cells.values()) for row in table.rows] == [("7", "Edema.\n\nNo mass."), ("B", "")]


def test_rows_are_named_as_a_spreadsheet_and_an_editor_show_them(read):
    table = read('Title\n\nstudy_id,findings\nA,"One.\nTwo."\nB,Edema.\n')
    assert [row.location for row in table.rows] == ["row 4", "row 5 (line 6)"]
    assert read("sep=,\n" + CLEAN).rows[0].location == "row 2 (line 3)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows with any of the columns study_id, findings"),
        ("a,b\n1,2\n", "no rows with any of the columns"),
        ("study_id,findings\n", "no rows"),
        ("study_id,findings,Findings\nA,x,y\n", "two columns named findings"),
        (CLEAN + "C,Edema, mild.\n", "row 4: it has more cells than the header"),
        (CLEAN + 'C,"Edema.\nD,Clear.\n', "row 4: a quotation mark is unclosed"),
        ('{"findings": "A."}\n{"findings": "B', "line 2: this is not one whole JSON object"),
        ('{"findings": {"text": "A."}}', "line 1: findings must be text"),
    ],
)
def test_a_broken_file_is_refused_with_its_row_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["5 cm²", "Café", "µmMüller", "“Clear” \u2013 3° ±2 … ___ ###"])
def test_reads_each_encoding_that_excel_saves(read, encoding, cell):
    assert read(f"{CLEAN}C,{cell}\n", encoding=encoding).rows[-1]["findings"] == cell


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "___ Müller", "• Clear lungs."])
def test_text_may_be_empty_or_start_with_punctuation(tmp_path, encoding, text):
    (tmp_path / "t.txt").write_text(text, encoding)
    assert read_text(tmp_path / "t.txt") == text


def test_a_binary_file_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "t.csv").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_text(tmp_path / "t.csv")


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_text(tmp_path / "absent.csv")
    (tmp_path / "big.txt").write_text("12345")
    with pytest.raises(InputError, match="limit of 4 bytes"):
        read_text(tmp_path / "big.txt", limit=4)


cell = st.text(alphabet=' ab,;|\t"\n{é', max_size=12).map(lambda text: f"x{text}".strip())


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(cell, cell), min_size=1, max_size=5), separator=st.sampled_from(",;\t|"))
def test_csv_writer_output_round_trips(read, rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([COLUMNS, *rows])
    assert [(row["study_id"], row["findings"]) for row in read(file.getvalue()).rows] == rows

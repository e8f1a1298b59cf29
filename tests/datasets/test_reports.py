import json

import pytest

from sdr_core.datasets.reports import read_reports
from sdr_core.errors import InputError
from sdr_core.reports.report import Report

REPORT = Report(("The heart is enlarged.", "No effusion."), ("Cardiomegaly.",))
TEXT = "INDICATION: Cough.\r\n\r\nFINDINGS: The heart is enlarged. No\r\neffusion.\r\n\r\nIMPRESSION: Cardiomegaly."


@pytest.fixture
def save_file(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Findings;Impression\nThe heart is enlarged. No effusion.;Cardiomegaly."),
        ("a.tsv", f'mrn\tReport text\n123\t"{TEXT}"'),
        ("a.jsonl", json.dumps({"text": TEXT})),
        ("a.jsonl", json.dumps({"findings": REPORT.findings, "impression": REPORT.impression})),
        ("a.txt", "\ufeff" + TEXT),
    ],
)
def test_every_kind_of_source_gives_the_same_report(save_file, name, text):
    assert read_reports([save_file(name, text)]) == {"report-1": REPORT}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        f'Name\tAccession No.\tReport\r\nMüller\t4711\t"{TEXT}"\r\n',
        "Export\n\nName\tFindings\tImpression\nMüller\tThe heart is enlarged. No effusion.\tCardiomegaly.",
        f'name,text\nMüller,"{TEXT}"',
        json.dumps({"name": "Müller", "text": TEXT}),
    ],
    ids=["tab", "title", "comma", "json"],
)
def test_a_table_saved_as_txt_is_read_by_its_columns(save_file, text, encoding):
    path = save_file("notes/export.txt", text, encoding)
    assert read_reports([path]) == read_reports([path.parent]) == {"report-1": REPORT}


@pytest.mark.parametrize(
    "text",
    [
        "FINDINGS:\tThe heart is enlarged. No effusion.\nIMPRESSION:\tCardiomegaly.",
        "FINDINGS\tThe heart is enlarged. No effusion.\nIMPRESSION\tCardiomegaly.",
        f"Name\tAccession\nDoe\t4711\n\n{TEXT}",
        f"REPORT, FINAL\n{TEXT}",
    ],
)
def test_a_report_with_separators_is_not_a_table(save_file, text):
    assert read_reports([save_file("a.txt", text)]) == {"report-1": REPORT}


def test_the_items_of_a_json_list_stay_apart(save_file):
    source = save_file("a.jsonl", json.dumps({"findings": ["no edema", "effusion"], "impression": []}))
    assert read_reports([source])["report-1"].findings == ("no edema", "effusion")


def test_file_names_become_ids_only_on_request(save_file):
    directory = save_file("notes/Patient 4711.TXT", TEXT).parent
    save_file("notes/._Patient 4711.txt", "\0\5")
    save_file("notes/index.html", "<p>Not a report.</p>")
    assert read_reports([directory]) == {"report-1": REPORT}
    assert read_reports([directory], file_names=True) == {"Patient 4711": REPORT}


def test_a_split_keeps_its_own_rows_under_their_ids(save_file):
    table = save_file("m.csv", "study_id,split,findings,impression\nA,Train,Clear.,\nB,test,Edema.,Edema.")
    assert read_reports([table], "train") == {"A": Report(("Clear.",))}


def test_an_id_in_two_sources_is_refused(save_file):
    sources = [save_file(name, "id,text\nA,Clear lungs.") for name in ("a.csv", "b.csv")]
    with pytest.raises(InputError, match=r"b\.csv, row 2: the same id is in a\.csv, row 2"):
        read_reports(sources)


@pytest.mark.parametrize(
    ("name", "text", "split", "message"),
    [
        ("a.csv", "id,body\nA,Clear.", None, "needs columns named findings and impression, or one named report"),
        ("a.csv", "findings,impresion\nClear.,Normal.", None, "no column named impression"),
        ("a.csv", "text\nClear.", "train", "no column named split"),
        ("a.txt", "Clear.", "train", "is not a table"),
        ("a.txt", "\n", None, "No report was found"),
        ("a.txt", "Clear. " * 20_000, None, "longer than 20,000 characters"),
        ("a.txt", "Name\tBody\nDoe\tClear.", None, "no rows with any of the columns"),
        ("a.txt", "Doe\t4711\tClear.\nRoe\t4712\tEdema.", None, "no rows with any of the columns"),
        ("a.txt", "C\0l\0e\0a\0r\0", None, "NUL characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unusable_source_error_names_the_cause(save_file, name, text, split, message):
    with pytest.raises(InputError, match=message):
        read_reports([save_file(name, text)], split)

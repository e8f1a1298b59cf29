"""Which text the parser keeps, in reports with missing, misspelt or unusual headers. The texts are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.parser import SentenceStream, parse_report
from sdr_core.reports.report import Report

FINDINGS = ("There is a left pneumothorax.", "The heart is normal.")
BODY = " ".join(FINDINGS)
IMPRESSION = ("Pneumothorax.",)
CONTEXTS = [
    "COMPARISON: None.",
    "COMPARISON: ___.",
    "COMPARISON: [**2101-3-4**].",
    "Comparison: CT of 3/4/2001, with a nodule.",
    "COMPARISON: Radiograph of ___. CT of ___ showed a nodule.",
    "TECHNIQUE: PA and lateral. Two images were obtained.",
    "INDICATION: Fall. Known mass. Evaluate for fracture.",
    "CLINICAL HISTROY: Suspected pneumonia.",
    "Radiologist: On call.",
]
VIEW_HEADERS = [
    "CHEST, TWO VIEWS:",
    "PA AND LATERAL CHEST RADIOGRAPHS:",
    "Single semi-upright portable view of the chest:",
    "CHEST (PA & LAT):",
    "AP CHEST, 10:15 AM ON ___:",
    "Chest x-ray -",
    "CHEST AND ABDOMEN:",
    "CHEST,\xa0TWO\xa0VIEWS:",
    "CXR:",
    "REPORT:",
    "Chest radiograph findings:",
    "FINDNGS:",
]
ADDENDUM_HEADERS = [
    "ADDENDUM: ",
    "ADDENDUM\n",
    "*** ADDENDUM ***\n",
    "--- Addendum ---\n",
    "Addendum #1: ",
    "Addendum 1\n",
    "Addendum (3/4/2001): ",
    "ADDENDUM 3/4/2001 10:15: ",
    "Addendum by Dr. Doe on 3/4/2001:\n",
    "ADDENDUM. ",
    "ADENDUM: ",
    "CORRECTION: ",
    "AMENDED REPORT\n",
]


@pytest.mark.parametrize("gap", [" ", "\n", "\n \n "])
@pytest.mark.parametrize("context", CONTEXTS)
def test_findings_follow_another_section_without_a_header(context, gap):
    assert parse_report(f"{context}{gap}{BODY}\nIMPRESSION: Pneumothorax.") == Report(FINDINGS, IMPRESSION)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FINDINGS:\nCOMPARISON: ___.\nCardiomegaly.", {"cardiomegaly"}),
        ("COMPARISON:\nCardiomegaly.", {"cardiomegaly"}),
        ("COMPARISON: ___\nCardiomegaly.", {"cardiomegaly"}),
        ("comparison: none\ncardiomegaly", {"cardiomegaly"}),
        ("INDICATION: Cough.\nLarge left effusion.", {"effusion"}),
        ("INDICATION: Cough.\nLUNGS:\nConsolidation.", {"consolidation"}),
        ("INDICATION: Cough CHEST, TWO VIEWS: Cardiomegaly.", {"cardiomegaly"}),
        ("INDICATION: Shortness of breath on exertion for two weeks\nCHEST, TWO VIEWS: Edema.", {"edema"}),
        ("INDICATION: Cough.\nPA AND LATERAL CHEST\nCardiomegaly.", {"cardiomegaly"}),
        ("HISTORY:\n\nThe heart is enlarged.", {"cardiomegaly"}),
        ("FINDINGS: Nodule. Recommendation: CT. There is an effusion.", {"nodule", "effusion"}),
        ("ADDENDUM: There is a nodule.\nFINAL REPORT\nHISTORY: Edema.\nFINDINGS: No mass.", {"nodule"}),
        ("Indication: Cough.\nCardiomegaly.\nImpression: As above.", {"cardiomegaly"}),
        ("COMPARISON: Since ___, there is a new effusion.", {"effusion"}),
        ("IMPRESSION: Normal.\nAddendum on review there is a nodule\nat the apex.", {"nodule"}),
        ("-ve for pneumothorax", set()),
        ("HISTORY: Fall. Left rib fracture.\nIMPRESSION: Normal.", set()),
        ("HISTORY:\nLeft lung cancer.\nPneumonia.\nIMPRESSION: Normal.", set()),
        ("INDICATION: Cough.\nThere is clinical concern for pneumonia.\nIMPRESSION: Normal.", set()),
        ("IMPRESSION: Normal.\nRECOMMENDATION: Repeat.\nChest radiograph: for pneumonia.", set()),
        ("Pneumothorax? No\nEffusion? Yes", {"effusion"}),
        ("Is there a pneumothorax?\nNo.\nIs there an effusion?\nYes.", {"effusion"}),
        ("Pneumothorax - no\nEffusion - yes", {"effusion"}),
        ("Pneumothorax\tNo\nEffusion\tYes", {"effusion"}),
        ("Pneumothorax:\nNo\nPleural effusion:\nYes", {"effusion"}),
        ("**Pneumothorax:** No\nEffusion: Yes", {"effusion"}),
        ("pneumothorax: no. effusion: yes.", {"effusion"}),
        ("Pneumothorax: No | Effusion: Yes", {"effusion"}),
        ("| Finding | Status |\n|---|---|\n| Pneumothorax | No |\n| Effusion | Small |", {"effusion"}),
        ("No pneumothorax\u2028Effusion", {"effusion"}),
    ],
)
def test_names_only_the_findings_of_the_film(text, expected):
    assert list_named_findings(parse_report(text).texts) == expected


@pytest.mark.parametrize("header", VIEW_HEADERS)
def test_a_view_name_starts_the_findings(header):
    report = parse_report(f"INDICATION: Pneumonia.\n{header} Cardiomegaly.\nIMPRESSION: Pneumothorax.")
    assert report == Report(("Cardiomegaly.",), IMPRESSION)


@pytest.mark.parametrize("header", ADDENDUM_HEADERS)
def test_an_addendum_follows_any_closing_section(header):
    report = parse_report(f"IMPRESSION: Normal.\nSignature: On call\n{header}Pneumothorax.")
    assert report.impression == ("Normal.", "Pneumothorax.")


@pytest.mark.parametrize(
    "header", ["IMPRESSON:", "Impressoin:", "MPRESSION:", "CONCLUSON:", "IMPRESION\n", "IMPRESSION;", "IMPRESSION."]
)
def test_a_misspelt_header_starts_its_section(header):
    assert parse_report(f"FINDINGS: {BODY}\n{header} Pneumothorax.") == Report(FINDINGS, IMPRESSION)


@pytest.mark.parametrize("label", ["Compression", "Depression", "Contusion", "Occlusion", "Induration", "Chest"])
def test_a_similar_word_is_a_sub_heading(label):
    assert parse_report(f"FINDINGS: {label}: Mild.").findings == (f"{label}: Mild.",)


def test_identifiers_before_unheaded_findings_are_left_out():
    text = f"PATIENT: Doe, Jane\n12 High Street\nAccession: 4711\nWard 3\n{BODY}"
    assert parse_report(text) == Report(FINDINGS)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    contexts=st.lists(st.sampled_from(CONTEXTS), max_size=3),
    header=st.sampled_from(["", "FINDINGS:", *VIEW_HEADERS]),
    addendum=st.sampled_from(ADDENDUM_HEADERS),
    newline=st.sampled_from(["\n", "\r\n", "\n\n", "\n \n "]),
    chunk_size=st.integers(1, 40),
)
def test_no_layout_or_chunk_size_loses_or_adds_a_sentence(contexts, header, addendum, newline, chunk_size):
    lines = [*contexts, f"{header} {BODY}", "IMPRESSION: Pneumothorax.", "RECOMMENDATION: None.", f"{addendum}Nodule."]
    text = newline.join(lines)
    stream = SentenceStream()
    sentences = [s for start in range(0, len(text), chunk_size) for s in stream.feed(text[start : start + chunk_size])]
    assert Report.from_sentences(sentences + stream.close()) == Report(FINDINGS, (*IMPRESSION, "Nodule."))

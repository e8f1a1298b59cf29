import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdr_core.reports.assertions import Presence, cites_prior, find_contradictions, list_named_findings, read_assertions
from sdr_core.reports.vocabulary import FINDINGS, WORDING, parse_mesh_findings

MARKS = {Presence.PRESENT: "+", Presence.ABSENT: "-", Presence.UNCERTAIN: "?"}

PRESENCE = {
    "There is no consolidation, large effusion, or pneumothorax.": "-consolidation -effusion -pneumothorax",
    "No consolidation, effusion, pneumothorax is seen.": "-consolidation -effusion -pneumothorax",
    "No pneumothorax, small left effusion.": "-pneumothorax +effusion",
    "No pneumothorax, new effusion.": "-pneumothorax +effusion",
    "No effusion, heart enlarged.": "-effusion +cardiomegaly",
    "Nothing to suggest pneumonia.": "-pneumonia",
    "The heart is larger than normal.": "+cardiomegaly",
    "No pneumothorax, large effusion.": "-pneumothorax +effusion",
    "No pneumothorax, mild atelectasis or scarring.": "-pneumothorax ?atelectasis ?scarring",
    "No pneumothorax but there is an effusion.": "-pneumothorax +effusion",
    "No pneumothorax is seen and pleural effusion is noted.": "-pneumothorax +effusion",
    "No pneumothorax and the heart is enlarged.": "-pneumothorax +cardiomegaly",
    "Cardiomegaly without edema or effusion.": "+cardiomegaly -edema -effusion",
    "Neither effusion nor pneumothorax is present.": "-effusion -pneumothorax",
    "No focal opacity in the lungs to suggest pneumonia.": "-opacity -pneumonia",
    "No mediastinal shift from the large left effusion.": "-shift +effusion",
    "No shift despite a large pneumothorax.": "+pneumothorax",
    "Absence of lung markings at the apex consistent with pneumothorax.": "+pneumothorax",
    "No change in the left effusion.": "+effusion",
    "No significant interval increase in the pneumothorax.": "+pneumothorax",
    "Pneumothorax and effusion are not seen.": "-pneumothorax -effusion",
    "Mild edema, pneumothorax is not seen.": "+edema -pneumothorax",
    "Pneumothorax: None.": "-pneumothorax",
    "The effusion is no longer visible.": "-effusion",
    "Small effusion and pneumothorax have resolved.": "-effusion -pneumothorax",
    "Effusion has increased, pneumothorax has resolved.": "+effusion -pneumothorax",
    "The pneumothorax has not resolved.": "+pneumothorax",
    "The pneumothorax has nearly resolved.": "+pneumothorax",
    "Partial resolution of the pneumonia.": "+pneumonia",
    "Resolution of the pneumothorax with a persistent effusion.": "-pneumothorax +effusion",
    "No pneumothorax after chest tube removal.": "-pneumothorax -chest_tube",
    "Pneumonia cannot be excluded.": "?pneumonia",
    "Cannot rule out pneumothorax.": "?pneumothorax",
    "Consolidation may represent atelectasis versus pneumonia.": "+consolidation ?atelectasis ?pneumonia",
    "If there is concern for fracture, consider a rib series.": "",
    "Follow up to ensure resolution of the pneumonia.": "+pneumonia",
    "CT is advised to evaluate the mass.": "+mass",
    "Evaluation of the lungs shows a mass.": "+mass",
    "History of pneumonia, small left effusion.": "+effusion",
    "Bony overlap could obscure a small nodule.": "",
    "Heart size is normal.": "-cardiomegaly",
    "The heart is not enlarged.": "-cardiomegaly",
    "HEART: Enlarged.": "+cardiomegaly",
    "Borderline heart size.": "+cardiomegaly",
    "Heart size is at the upper limits of normal.": "-cardiomegaly",
    "The heart, vasculature and mediastinum are normal.": "-cardiomegaly -congestion -wide_mediastinum",
    "Normal heart size and mediastinal contours.": "-cardiomegaly -wide_mediastinum",
    "Enlarged heart and normal mediastinum.": "+cardiomegaly -wide_mediastinum",
    "A large effusion obscures the heart.": "+effusion",
    "Pericardial effusion.": "+pericardial_effusion",
    "Subcutaneous emphysema.": "+subcutaneous_air",
    "The right lung has collapsed.": "+atelectasis",
    "Air-space disease.": "+consolidation",
    "The ET tube ends in the right main bronchus.": "+airway_tube +misplaced_tube",
    "The endotracheal tube is in good position.": "+airway_tube -misplaced_tube",
}


@pytest.mark.parametrize("sentence", PRESENCE)
def test_reads_what_is_present_absent_or_uncertain(sentence):
    read = {MARKS[a.presence] + a.finding for a in read_assertions(sentence) if not a.implied}
    assert read == set(PRESENCE[sentence].split())


@pytest.mark.parametrize(
    ("sentence", "finding", "details"),
    [
        ("Small left effusion and large right pneumothorax.", "effusion", {"side": "left", "severity": "mild"}),
        ("Small left effusion and large right pneumothorax.", "pneumothorax", {"side": "right", "severity": "severe"}),
        ("Small left and large right effusions.", "effusion", {"side": "bilateral", "severity": "severe"}),
        ("Effusions, right larger than left.", "effusion", {"side": "bilateral", "change": None}),
        ("Effusion is present on the right but not the left.", "effusion", {"side": "right"}),
        ("Pleural effusion: Small, left.", "effusion", {"side": "left", "severity": "mild"}),
        ("Right pneumothorax, which is large.", "pneumothorax", {"side": "right", "severity": "severe"}),
        ("Left basilar opacity, likely atelectasis.", "atelectasis", {"side": "left", "zone": "lower"}),
        ("Atelectasis or scarring in the lingula.", "atelectasis", {"side": "left"}),
        ("A 3-cm mass.", "mass", {"size_mm": 30}),
        ("The nodule has grown from 5 mm to 12 mm.", "nodule", {"size_mm": 12, "change": "worse"}),
        ("The large effusion is slightly smaller.", "effusion", {"severity": "severe", "change": "better"}),
        ("No improvement in the effusion.", "effusion", {"change": "stable"}),
        ("Heart size is mildly increased.", "cardiomegaly", {"severity": "mild", "change": None}),
        ("Borderline heart size.", "cardiomegaly", {"severity": "mild"}),
        ("Healed rib fracture.", "fracture", {"age": "old"}),
    ],
)
def test_details_attach_to_their_own_finding(sentence, finding, details):
    (assertion,) = (a for a in read_assertions(sentence) if a.finding == finding)
    assert {name: getattr(assertion, name) for name in details} == details


@pytest.mark.parametrize("sentence", ["The lungs are clear.", "Lungs are hyperinflated and clear.", "Normal chest."])
def test_a_normal_statement_denies_lung_findings(sentence):
    assert {"consolidation", "nodule", "edema"} <= {a.finding for a in read_assertions(sentence) if not a.named}


def test_normal_bones_deny_no_lung_finding():
    assert read_assertions("Bony structures show no acute abnormality.") == read_assertions("No acute bony finding.")
    assert [a.finding for a in read_assertions("No acute bony finding.")] == ["fracture"]


@pytest.mark.parametrize(
    ("sentence", "critical"),
    [
        ("Possible tiny pneumothorax.", True),
        ("Air is seen beneath the right hemidiaphragm.", True),
        ("The feeding tube is coiled in the esophagus.", True),
        ("Right hilar mass.", True),
        ("Large left effusion.", True),
        ("Small left effusion.", False),
        ("No large effusion or pneumothorax.", False),
        ("The feeding tube is coiled in the stomach.", False),
    ],
)
def test_critical_findings(sentence, critical):
    assert any(a.critical for a in read_assertions(sentence)) is critical


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (["No effusion.", "Small left effusion."], {"effusion"}),
        (["Heart size is normal.", "Mild cardiomegaly."], {"cardiomegaly"}),
        (["The lungs are clear.", "Right lower lobe consolidation."], {"consolidation"}),
        (["Large pneumothorax.", "No acute cardiopulmonary process."], {"pneumothorax"}),
        (["No right effusion.", "Bilateral effusions."], {"effusion"}),
        (["No right effusion.", "Small left effusion."], set()),
        (["No large effusion.", "Small left effusion."], set()),
        (["No acute fracture.", "Old rib fracture."], set()),
        (["Left basilar atelectasis.", "The lungs are otherwise clear."], set()),
        (["Left basilar atelectasis.", "The right lung is clear."], set()),
        (["Apical nodule.", "No other infiltrates or nodules."], set()),
        (["The lungs are clear.", "Calcified nodule."], set()),
        (["The lungs are clear except for mild atelectasis."], set()),
    ],
)
def test_contradictions(sentences, expected):
    assert find_contradictions(sentences) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "Heart size is unchanged.",
        "Granuloma is again seen.",
        "Larger compared to the last examination.",
        "The effusion has increased.",
        "No interval change.",
        "New right opacity.",
        "As on the prior CT, there is a nodule.",
    ],
)
def test_cites_a_prior_study(sentence):
    assert cites_prior(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "Prior CABG.",
        "Evidence of previous granulomatous infection.",
        "No prior studies are available for comparison.",
        "Comparison with old films would be helpful.",
        "Increased interstitial markings.",
        "No acute bony changes.",
        "Degenerative changes of the spine.",
        "Recommend follow-up to document stability.",
    ],
)
def test_history_and_advice_are_no_prior_study(sentence):
    assert not cites_prior(sentence)


def test_mesh_codes_need_their_qualifier():
    assert parse_mesh_findings("Lung/hypoinflation;Cardiac Shadow/enlarged/mild") == {"low_volumes", "cardiomegaly"}
    assert parse_mesh_findings("normal") == parse_mesh_findings("") == frozenset()


def test_the_two_vocabulary_files_agree():
    denied = {name for entry in [*WORDING["sites"].values(), *WORDING["summaries"]] for name in entry["denies"]}
    assert denied <= set(FINDINGS)
    assert {finding.site for finding in FINDINGS.values()} <= {None, *WORDING["sites"]}


WORDS = "no not or and , ; with but is are heart normal enlarged left large effusion edema may resolved 3 cm . the / :"


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS.split())).map(" ".join)))
def test_any_text_gives_known_findings_whatever_its_spacing(text):
    assert {a.finding for a in read_assertions(text)} <= set(FINDINGS)
    assert read_assertions(f" {text.replace(' ', '  ')}\n") == read_assertions(text)


@given(st.lists(st.sampled_from(["effusion", "pneumothorax", "edema", "mass", "fracture"]), min_size=2, unique=True))
def test_a_denial_covers_a_whole_list(names):
    assert list_named_findings([f"{', '.join(names[:-1])} and {names[-1]}."]) == set(names)
    assert not list_named_findings([f"No {', '.join(names[:-1])} or {names[-1]}."])

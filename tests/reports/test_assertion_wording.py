"""Model-written sentences for each kind of wording that the assertion reader must handle."""

import pytest

from sdr_core.reports.assertions import Presence, cites_prior, find_contradictions, read_assertions

MARKS = {Presence.PRESENT: "+", Presence.ABSENT: "-", Presence.UNCERTAIN: "?"}

LABELS = {
    "Pneumothorax = negative": "-pneumothorax",
    "Pneumothorax \u2013 absent.": "-pneumothorax",
    "Pneumothorax-none": "-pneumothorax",
    "Pneumothorax (absent)": "-pneumothorax",
    "Pneumothorax: Nil.": "-pneumothorax",
    "Pneumothorax: neg": "-pneumothorax",
    "Pneumothorax: No evidence.": "-pneumothorax",
    "Pneumothorax: There is none.": "-pneumothorax",
    "Pleura: Effusion: None seen.": "-effusion",
    "Pleural effusion: No pleural effusion is seen.": "-effusion",
    "Effusion/pneumothorax: none": "-effusion -pneumothorax",
    "Consolidation, effusion, pneumothorax: None.": "-consolidation -effusion -pneumothorax",
    "Effusion: No, Pneumothorax: Yes": "-effusion +pneumothorax",
    "Effusion: Yes Pneumothorax: No": "+effusion -pneumothorax",
    "Enlarged heart: No": "-cardiomegaly",
    "| Effusion | No | The angles are visible |": "-effusion",
    "| Effusion | Present | Small |": "+effusion",
    "| Heart | Enlarged |": "+cardiomegaly",
    "Effusion: No change.": "+effusion",
    "Effusion - no change.": "+effusion",
    "Effusion: not large.": "+effusion",
    "Effusion: None on the right, small on the left.": "+effusion",
    "Left pneumothorax - no mediastinal shift.": "+pneumothorax -shift",
    "Pneumothorax, none.": "-pneumothorax",
    "Effusion: ruled out": "-effusion",
    "Effusion: No fluid is seen.": "-effusion",
    "Consolidation: The lungs are clear.": "-consolidation",
    "Nodule: 0.5 cm.": "+nodule",
    "Pneumonia? Possibly.": "?pneumonia",
}
SHORTHAND = {
    "Effusion w/o pneumothorax or edema.": "+effusion -pneumothorax -edema",
    "No edema, cardiomegaly w/ effusion.": "-edema -cardiomegaly +effusion",
    "Neg. for pneumothorax.": "-pneumothorax",
    "No e/o pneumonia.": "-pneumonia",
    "Opacity c/w pneumonia.": "+opacity +pneumonia",
    "R/o pneumonia.": "?pneumonia",
    "Hx of CHF and COPD.": "",
    "Cardiomegaly w/oedema": "+cardiomegaly +edema",
    "PMH: COPD.": "",
    "S/p lobectomy for lung cancer.": "+surgery",
    "H/o cancer, with a new nodule.": "+nodule",
}
CONTRASTS = {
    "Atelectasis as opposed to pneumonia.": "+atelectasis -pneumonia",
    "Pneumonia mimicking a mass.": "+pneumonia -mass",
    "The apparent nodule is an artifact.": "-nodule",
    "A nipple shadow simulates a nodule.": "-nodule",
    "A mass is simulated by loculated effusion.": "-mass +effusion",
    "A skin fold should not be mistaken for a pneumothorax.": "-pneumothorax",
    "A skin fold, not to be confused with a pneumothorax.": "-pneumothorax",
}
EXCLUSIONS = {
    "It is impossible to exclude a nodule.": "?nodule",
    "A nodule is impossible to exclude.": "?nodule",
    "It isn't possible on this film to rule out a nodule.": "?nodule",
    "We cannot, with certainty, exclude a nodule.": "?nodule",
    "A nodule cannot with certainty be excluded.": "?nodule",
    "The study is not sufficient to confidently rule out a fracture.": "?fracture",
    "This view does not permit exclusion of a pneumothorax.": "?pneumothorax",
    "Nothing here excludes pneumonia.": "?pneumonia",
    "I cannot rule pneumonia out.": "?pneumonia",
    "The film has not excluded a fracture.": "?fracture",
    "Pneumonia should be excluded.": "?pneumonia",
    "The expiratory film rules out pneumothorax.": "-pneumothorax",
    "These views exclude a pneumothorax or effusion.": "-pneumothorax -effusion",
    "CT excluded a mass and confirmed pneumonia.": "-mass +pneumonia",
    "There is no way of excluding a nodule.": "?nodule",
    "We cannot say that there is no pneumothorax.": "?pneumothorax",
    "Sharp angles exclude an effusion.": "-effusion",
    "The CT ruled a mass out.": "-mass",
    "Pneumothorax is ruled out.": "-pneumothorax",
}
TRAILING_DENIALS = {
    "A pneumothorax can't be identified.": "-pneumothorax",
    "An effusion could not be discerned.": "-effusion",
    "Effusion or pneumothorax isn't perceptible.": "-effusion -pneumothorax",
    "The nodule can no longer be made out.": "-nodule",
    "The effusion is now undetectable.": "-effusion",
    "I cannot see a pneumothorax.": "-pneumothorax",
    "The film fails to show a fracture.": "-fracture",
    "The pneumothorax has not recurred.": "-pneumothorax",
    "The nodule is not located in the lung.": "+nodule",
    "The effusion is not loculated.": "+effusion",
    "The nodule cannot be well seen.": "+nodule",
    "The diaphragm cannot be seen behind the effusion.": "+effusion",
    "The effusion cannot be distinguished from atelectasis.": "+effusion +atelectasis",
}
EXPLANATIONS = {
    "The angle is not sharp suggesting effusion.": "?effusion",
    "The heart border is not distinct, indicating pneumonia.": "+pneumonia",
    "The diaphragm is not outlined owing to consolidation.": "+consolidation",
    "The left base is not aerated due to atelectasis.": "+atelectasis",
    "The angle is not sharp, raising concern for effusion.": "?effusion",
    "No volume loss, consistent with pneumonia.": "-volume_loss +pneumonia",
    "The vessels are not distinct, as in edema.": "+edema",
    "There is not consolidation, effusion.": "-consolidation -effusion",
    "No opacity suggesting pneumonia.": "-opacity -pneumonia",
    "No findings indicative of pneumonia.": "-pneumonia",
    "The appearance is not consistent with pneumonia.": "-pneumonia",
    "The appearance does not suggest pneumonia.": "-pneumonia",
    "The film does not show changes typical of edema.": "-edema",
}
PERSISTENCE = {
    "No evidence of resolution of the pneumonia.": "+pneumonia",
    "No interval clearing of consolidation.": "+consolidation",
    "No reduction of the effusion.": "+effusion",
    "No explanation for the effusion is found.": "+effusion",
    "No appreciable difference in effusion.": "+effusion",
    "The pneumothorax has not yet resolved.": "+pneumothorax",
    "No enlargement of the left pneumothorax.": "+pneumothorax",
    "No sign that the effusion has resolved.": "+effusion",
    "No shift associated with the large effusion.": "+effusion",
    "No degenerative change.": "-degeneration",
    "No change in the degenerative disease.": "+degeneration",
    "No recurrence of the pneumothorax.": "-pneumothorax",
    "No evidence of the previous pneumothorax.": "-pneumothorax",
}
TERMS = {
    "Ill-defined shadow at the left base.": "+opacity",
    "Diffuse ground-glass change.": "+opacity",
    "No focal shadowing.": "-opacity",
    "The cardiac shadow is normal.": "-cardiomegaly",
    "Nipple shadows are seen.": "",
    "ET, NG and right chest tubes are in place.": "+airway_tube +enteric_tube +chest_tube",
    "Pericardial and pleural effusions.": "+pericardial_effusion +effusion",
    "No pleural or pericardial effusion.": "-pericardial_effusion -effusion",
    "Subcutaneous and mediastinal air.": "+subcutaneous_air +pneumomediastinum",
    "The endotracheal and enteric tubes have been removed.": "-airway_tube -enteric_tube",
}
PRESENCE = LABELS | SHORTHAND | CONTRASTS | EXCLUSIONS | TRAILING_DENIALS | EXPLANATIONS | PERSISTENCE | TERMS


@pytest.mark.parametrize("sentence", PRESENCE)
def test_reads_presence(sentence):
    actual = {MARKS[a.presence] + a.finding for a in read_assertions(sentence) if not a.implied}
    assert actual == set(PRESENCE[sentence].split())


@pytest.mark.parametrize(
    ("sentence", "finding", "expected"),
    [
        ("Opacities in the left upper lobe and the right lung base, suggesting pneumonia.", "opacity", "bilateral"),
        ("Opacities in the left upper and right lower zones, suggesting pneumonia.", "pneumonia", "bilateral"),
        ("Nodules at the left apex and right base, no effusion.", "nodule", "bilateral"),
        ("Nodules at the left apex and right base, no effusion.", "effusion", None),
        ("Left upper lobe and right lower lobe consolidation.", "consolidation", "bilateral"),
        ("Nodules in the right upper, right middle and left lower lobes.", "nodule", "bilateral"),
        ("Opacities in the right upper and lower lobes.", "opacity", "right"),
        ("Opacity in the left lung and right lower lobe atelectasis.", "opacity", "left"),
        ("Opacity at the right base and small left and large right effusions.", "opacity", "right"),
        ("The left lateral decubitus view shows a right effusion.", "effusion", "right"),
        ("A fracture is seen on the right anterior oblique projection.", "fracture", None),
        ("Fractures of the left fifth and right sixth ribs.", "fracture", "bilateral"),
        ("Left lateral chest radiograph shows a nodule.", "nodule", None),
        ("Fracture of a left lateral rib.", "fracture", "left"),
        ("Rotated to the left, small effusion.", "effusion", None),
        ("A large left effusion pushes the trachea to the right.", "effusion", "left"),
        ("The trachea is deviated to the right by a mass.", "mass", None),
        ("The trachea is deviated to the right by a mass.", "shift", "right"),
    ],
)
def test_reads_side(sentence, finding, expected):
    assert [a.side for a in read_assertions(sentence) if a.finding == finding] == [expected]


@pytest.mark.parametrize(
    "sentence",
    [
        "No acute bony abnormality.",
        "No acute osseous findings.",
        "Osseous structures are without acute abnormality.",
        "The imaged bones and soft tissues show no acute abnormality.",
        "BONES: No acute findings.",
        "No acute soft tissue or bony abnormalities.",
        "No acute cardiopulmonary or osseous abnormality.",
        "No acute abnormality of the imaged skeleton.",
        "No evidence of acute skeletal injury.",
    ],
)
def test_normal_bones_deny_an_acute_fracture(sentence):
    assert find_contradictions([sentence, "Left rib fracture."]) == {"fracture"}
    assert not find_contradictions([sentence, "Healed left rib fracture."])


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (["The lungs are free of focal airspace disease.", "Lung opacity."], {"opacity"}),
        (["No effusion or focal air-space disease.", "Lung opacity."], {"opacity"}),
        (["No focal airspace opacity.", "Left lower lobe consolidation."], {"consolidation"}),
        (["No focal consolidation.", "Streaky opacity."], set()),
        (["No right airspace disease.", "Left lung opacity."], set()),
        (["No other focal airspace disease.", "Lung opacity."], set()),
        (["Streaky opacity without focal airspace disease."], set()),
        (["Rib fracture with no acute cardiopulmonary abnormality."], set()),
        (["No other acute bony abnormality.", "Rib fracture."], set()),
        (["No destructive bony lesion.", "Rib fracture."], set()),
    ],
)
def test_implied_denials(sentences, expected):
    assert find_contradictions(sentences) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("There are no older images to compare with.", False),
        ("Prior studies were not available at the time of reading.", False),
        ("The previous film could not be retrieved.", False),
        ("No films are available for comparison.", False),
        ("Comparison is not possible.", False),
        ("Comparison: Not available.", False),
        ("We do not have a previous radiograph.", False),
        ("Unable to compare with previous films.", False),
        ("Comparison films are missing.", False),
        ("No postsurgical change.", False),
        ("No change from prior.", True),
        ("No change since previous study.", True),
        ("Stable nodule, though the earlier CT is unavailable.", True),
    ],
)
def test_an_unavailable_prior_is_not_cited(sentence, expected):
    assert cites_prior(sentence) is expected

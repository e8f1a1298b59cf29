from sdr_core.reports.parser import parse_report
from sdr_core.selection.candidate import Candidate
from sdr_core.selection.results import FindingCount, FlagKind
from sdr_core.selection.tally import count_findings, list_flags, list_not_assessed, list_unchecked_denials


def create_candidate(text, is_complete=True):
    return Candidate(parse_report(text), is_complete=is_complete)


def test_each_draft_is_counted_once_for_a_finding():
    drafts = [
        create_candidate("Possible small effusion."),
        create_candidate("No effusion. Left effusion."),
        create_candidate("No pleural fluid.", is_complete=False),
        create_candidate("The pleural spaces are clear."),
        create_candidate("Soft tissues are normal."),
        create_candidate("Soft tissues are normal.", is_complete=False),
    ]
    assert count_findings(drafts, {"effusion": 0.6}) == (
        FindingCount("effusion", "Pleural effusion", named=2, denied=2, silent=1, stopped=1, precision=0.6),
    )


def test_critical_findings_come_first_then_the_most_named():
    drafts = [
        create_candidate("Cardiomegaly. Scarring."),
        create_candidate("Scarring. No mass."),
        create_candidate("Scarring. Tiny pneumothorax."),
    ]
    assert [(count.finding, count.critical) for count in count_findings(drafts, {})] == [
        ("pneumothorax", True),
        ("scarring", False),
        ("cardiomegaly", False),
        ("mass", False),
    ]


def test_flags_what_the_winner_leaves_out_even_from_a_pruned_draft():
    drafts = [
        create_candidate("Cardiomegaly. Right pneumothorax.", is_complete=False),
        create_candidate("Cardiomegaly. No pneumothorax."),
    ]
    (flag,) = list_flags(drafts, winner=1)
    assert (flag.kind, flag.draft, flag.finding) == (FlagKind.LEFT_OUT, 1, "pneumothorax")
    assert "1 of 2" in flag.message


def test_a_draft_that_stopped_before_naming_its_cue_is_counted_as_cued():
    cue = frozenset({"mass", "effusion"})
    pruned = Candidate(parse_report("Right lung mass."), is_complete=False, enforced_findings=cue)
    drafts = [create_candidate("Right lung mass."), create_candidate("Right lung mass. Effusion."), pruned]
    (count,) = (count for count in count_findings(drafts, {}) if count.finding == "effusion")
    assert (count.named, count.silent, count.stopped, count.cued) == (1, 1, 1, 1)
    assert list_flags(drafts, winner=0)[0].message.endswith("1 more stopped before naming it.")


def test_flags_contradictions_and_prior_studies_in_every_draft():
    drafts = [
        create_candidate("No right effusion. Small left effusion."),
        create_candidate("Findings: No effusion. Impression: Small effusion."),
        create_candidate("Stable effusion. Heart size is unchanged."),
    ]
    assert [(flag.kind, flag.draft) for flag in list_flags(drafts, winner=0)] == [
        (FlagKind.CONTRADICTION, 1),
        (FlagKind.PRIOR_STUDY, 2),
    ]


def test_a_denial_is_unchecked_unless_the_model_detects_the_finding():
    assert "nodule" in list_unchecked_denials("Lungs are clear.", checked={"edema"})
    assert "edema" not in list_unchecked_denials("Lungs are clear.", checked={"edema"})
    assert list_unchecked_denials("Heart size is normal.", checked={"cardiomegaly"}) == ()
    assert list_unchecked_denials("Small pneumothorax.", checked=()) == ()


def test_only_core_findings_are_listed_as_not_assessed():
    listed = list_not_assessed({"cardiomegaly"})
    assert {"pneumothorax", "mass"} <= set(listed)
    assert not {"cardiomegaly", "scoliosis"} & set(listed)

from statistics import fmean

import pytest

from sdr_core import Drafter, InputError, Settings, load_radiograph, parse_report
from sdr_core.corpus.corpus import Corpus
from sdr_core.drafting.events import Pruned, Started
from sdr_core.drafting.explanation import explain_selection, trace_drafts
from sdr_core.drafting.prompts import PromptBuilder
from sdr_core.drafting.replay import replay_run
from sdr_core.drafting.run import Run
from sdr_core.generators.protocol import DraftStatus, ModelInfo
from sdr_core.modeling.cue import Cue, CuedFinding
from sdr_core.reports.report import Section
from sdr_core.training.comparison import compare_reports
from tests.generators.scripted import ScriptedGenerator

NORMAL = "Findings: Heart size is normal. Lungs are clear.\nImpression: No acute disease."
EFFUSION = "Findings: Left pleural effusion. Heart size is normal.\nImpression: Left pleural effusion."
WORDINGS = [
    NORMAL.replace("Heart size is normal", sentence)
    for sentence in (
        "Heart size is normal",
        "The heart is normal",
        "Cardiac contours appear unremarkable",
        "No cardiomegaly",
    )
]
OFF_TOPIC = "The invoice is overdue. Pack an umbrella."


@pytest.fixture(scope="module")
def corpus():
    return Corpus.build({"normal": parse_report(NORMAL), "effusion": parse_report(EFFUSION)}, "two reports")


def run_texts(corpus, texts, policy="clinical", **options):
    drafter = Drafter(ScriptedGenerator(texts, **options), corpus)
    return list(drafter.draft(None, Settings(len(texts), 0, policy=policy), override=True))


def test_pruned_drafts_stop_and_still_vote(corpus):
    atelectasis = EFFUSION.replace("pleural effusion", "basilar atelectasis")
    run = Run.of(run_texts(corpus, [NORMAL, *[atelectasis] * 4]))
    assert [draft.status for draft in run.drafts] == ["complete"] * 3 + ["pruned"] * 2
    assert run.winner.report == parse_report(atelectasis)
    assert run.selected.tokens_saved == 5 * 12 - run.tokens > 0
    assert next(count.named for count in run.selected.tally if count.finding == "atelectasis") == 4
    assert run.winner.sentences[0].match.report_id == "effusion"


def test_the_running_distance_is_the_draft_to_report_half_of_the_selection_distance(corpus):
    text = "Findings: The heart is not enlarged. Both lungs are clear.\nImpression: Normal chest."
    (draft,) = Run.of(run_texts(corpus, [text])).drafts
    halves = [compare_reports(text, other).sections[Section.FINDINGS].forward for other in (NORMAL, EFFUSION)]
    assert draft.sentences[1].distance == pytest.approx(fmean(halves), abs=2e-3)


def test_the_margin_decides_whether_a_trailing_draft_stops(corpus):
    recorded = run_texts(corpus, WORDINGS, policy="off")
    narrow, wide = (Run.of(replay_run(recorded, corpus, Settings(4, 0, threshold=1, margin=m))) for m in (0, 1))
    assert [draft.pruned and draft.pruned.reason for draft in narrow.drafts].count("trailing") == 2
    assert narrow.winner.report == wide.winner.report == parse_report(NORMAL)
    assert not any(draft.pruned for draft in wide.drafts)


def test_drafts_with_the_same_enforced_cue_race_from_their_first_sentence_and_vote_for_all_of_it(corpus):
    class ConstantCues(PromptBuilder):
        def sample_cues(self, radiograph, settings):
            return [Cue((CuedFinding("effusion"), CuedFinding("cardiomegaly")))] * 3 + [
                Cue((CuedFinding("effusion"),))
            ] * 2

    builder = ConstantCues("zero_shot")
    builder.is_checked = True
    texts = [EFFUSION.replace("Heart size is normal", "Cardiomegaly")] * 3 + [EFFUSION] * 2
    run = Run.of(Drafter(ScriptedGenerator(texts), corpus, builder).draft(None, Settings(5, 0), override=True))
    assert [len(draft.sentences) for draft in run.drafts] == [3, 3, 1, 3, 1]
    assert run.selected.draft == 0
    assert trace_drafts(run)[2].findings == ("effusion", "cardiomegaly")


@pytest.mark.parametrize("heading", ["Findings: ", ""])
def test_an_off_topic_draft_stops_after_two_sentences_and_can_be_finished(corpus, heading):
    texts = [f"{heading}{OFF_TOPIC} Water the ferns. Then walk the dog home."] * 2 + [NORMAL, EFFUSION]
    drafter = Drafter(ScriptedGenerator(texts, findings_first=False), corpus)
    events = list(drafter.draft(None, Settings(4, 0), override=True))
    run = Run.of(events)
    assert [(draft.pruned.reason, len(draft.sentences)) for draft in run.drafts[:2]] == [("threshold", 2)] * 2
    assert drafter.generator.aborted == {0, 1}
    assert Run.of([*events, *drafter.finish(None, run, 0)]).drafts[0].report == parse_report(texts[0])


def test_a_preamble_is_discarded_from_a_draft_that_finishes(corpus):
    run = Run.of(run_texts(corpus, [f"Thank you for the image. It looks sharp.\n{NORMAL}"] * 2, findings_first=False))
    assert [draft.report for draft in run.drafts] == [parse_report(NORMAL)] * 2


def test_a_typed_draft_joins_a_replay(corpus):
    recorded = run_texts(corpus, [NORMAL, EFFUSION, NORMAL], policy="off")
    run = Run.of(replay_run(recorded, corpus, Settings(2, 0), typed_drafts=[f"{OFF_TOPIC} Water the ferns."]))
    assert [draft.status for draft in run.drafts] == ["complete", "complete", "pruned"]
    assert "off-topic" in run.drafts[2].pruned.message
    with pytest.raises(InputError, match="at least one sentence"):
        list(replay_run(recorded, corpus, Settings(2, 0), typed_drafts=[" "]))


def test_a_pruned_run_is_redrafted_unpruned_and_then_replays_to_itself(corpus):
    drafter = Drafter(ScriptedGenerator(WORDINGS), corpus)
    run = Run.of(drafter.draft(None, Settings(4, 0), override=True))
    assert any(draft.pruned for draft in run.drafts)
    assert Run.of(replay_run(list(drafter.draft_unpruned(None, run)), corpus, run.started.settings)) == run


def test_a_rival_that_is_pruned_later_is_replaced_by_its_own_rival():
    prunings = [Pruned(draft, "trailing", "", 0, 0, rival) for draft, rival in ((0, 1), (1, 2), (2, 3))]
    run = Run.of([Started(ModelInfo("m"), "c", Settings(k=4)), *prunings])
    assert [draft.pruned.rival for draft in run.drafts[:3]] == [3, 3, 3]


def test_traces_place_each_trailing_draft_above_its_limit(corpus):
    recorded = run_texts(corpus, [*WORDINGS, EFFUSION], policy="off")
    run = Run.of(replay_run(recorded, corpus, Settings(5, 0, threshold=1, margin=0.002)))
    traces = trace_drafts(run)
    assert [(trace.group, trace.findings) for trace in traces] == [(0, ())] * 4 + [(4, ("effusion",))]
    trailing = [trace for trace, draft in zip(traces, run.drafts, strict=True) if draft.pruned]
    assert len(trailing) >= 2
    assert all(any(point.distance > point.limit for point in trace.points) for trace in trailing)
    assert (traces[1].points[0].leader, traces[1].points[0].limit) == (0, traces[0].points[0].distance + 0.002)
    assert "best draft with these findings" in traces[4].explanation


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (WORDINGS[:2], "It reports no finding, as 2 of 2 drafts do. Of the drafts with these findings, it is nearest"),
        (
            [EFFUSION, NORMAL],
            "It reports pleural effusion, as 1 of 2 drafts do. The next best omits pleural effusion",
        ),
        ([NORMAL, "Findings: Heart size is normal."], "lacks a section"),
        ([NORMAL, "Findings: Heart size is normal.", EFFUSION], "lacks a section"),
        ([NORMAL, EFFUSION, EFFUSION.replace("Left pleural effusion", "Cardiomegaly")], "which too few drafts report"),
        ([NORMAL, NORMAL], "first of the completed drafts that tie"),
        ([NORMAL], "only draft"),
    ],
)
def test_the_selection_is_explained_by_the_deciding_criterion(corpus, texts, expected):
    assert expected in explain_selection(Run.of(run_texts(corpus, texts)))


def test_a_replay_prunes_as_the_live_run_does(corpus):
    texts = [NORMAL, EFFUSION, NORMAL, EFFUSION, NORMAL]
    recorded = run_texts(corpus, texts, policy="off")
    assert list(replay_run(recorded, corpus, Settings(5, 0))) == run_texts(corpus, texts)
    assert list(replay_run(recorded, corpus, Settings(3, 0))) == run_texts(corpus, texts[:3])
    with pytest.raises(InputError, match="without pruning"):
        list(replay_run(run_texts(corpus, texts), corpus, Settings(5, 0)))


def test_finishing_a_pruned_draft_keeps_the_selection(corpus):
    events = run_texts(corpus, [NORMAL] * 3)
    before = Run.of(events)
    after = Run.of([*events, *Drafter(ScriptedGenerator([NORMAL] * 3), corpus).finish(None, before, 2)])
    assert (before.drafts[2].status, after.drafts[2].status) == ("pruned", "complete")
    assert after.drafts[2].report == parse_report(NORMAL)
    assert after.selected.draft == before.selected.draft


def test_the_last_fragment_of_a_truncated_draft_is_discarded(corpus):
    run = Run.of(run_texts(corpus, ["Findings: Lungs are clear. Pneumothorax is"], end=DraftStatus.TRUNCATED))
    assert run.winner.report.texts == ("Lungs are clear.",)


def test_a_run_with_no_sentence_names_the_cause(corpus):
    with pytest.raises(InputError, match="The key was refused"):
        run_texts(corpus, ["Findings:"], end=DraftStatus.TRUNCATED, error="The key was refused.")


def test_a_film_that_the_gate_refuses_is_drafted_only_with_an_override(corpus, shared):
    tibia, drafter = load_radiograph(shared / "data/dicom/tibia_rle.dcm"), Drafter(ScriptedGenerator([NORMAL]), corpus)
    with pytest.raises(InputError, match=r"chest film.*override=True"):
        drafter.draft(tibia, Settings(k=1))
    assert Run.of(drafter.draft(tibia, Settings(k=1), override=True)).winner.report == parse_report(NORMAL)


def test_closing_a_run_closes_its_generator(corpus):
    generator = ScriptedGenerator([NORMAL])
    events = Drafter(generator, corpus).draft(None, Settings(k=1), override=True)
    next(events), next(events)
    events.close()
    assert generator.is_closed

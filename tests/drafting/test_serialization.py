import json
from dataclasses import replace
from pathlib import Path

from sdr_core.corpus.match import Match
from sdr_core.drafting.events import Finished, Matched, Pruned, Selected, Started, Text
from sdr_core.drafting.run import Run
from sdr_core.drafting.serialization import deserialize_event, serialize_event, serialize_run
from sdr_core.generators.protocol import DraftStatus, ModelInfo
from sdr_core.modeling.cue import Region
from sdr_core.reports.report import Section
from sdr_core.selection.results import FindingCount, Flag, FlagKind
from sdr_core.settings import Settings

# Written by the first release.
STORED = [json.loads(line) for line in Path(__file__).with_name("events_format_1.jsonl").read_text().splitlines()]
# Keyword arguments with distinct values, so that reordering a class's fields fails the tests.
MODEL = ModelInfo(
    name="sample", destination="gpu.example", findings_first=True, precision={"effusion": 0.5}, checked=("effusion",)
)
SETTINGS = Settings(
    k=2, seed=7, temperature=0.5, max_tokens=64, rule="corpus", metric="hausdorff", cost="cosine", aggregate="knn",
    neighbours=3, policy="threshold", threshold=0.25,
)  # fmt: skip
MATCH = Match(text="A mass.", report_id="a", cost=0.125, conflicts=True)
COUNT = FindingCount(
    finding="mass", label="Mass", named=1, denied=2, silent=3, stopped=4, critical=True, precision=0.75
)
FLAG = Flag(kind=FlagKind.LEFT_OUT, draft=0, message="Omitted.", finding="mass")
EVENTS = [
    Started(model=MODEL, corpus="sample corpus", settings=SETTINGS),
    Text(draft=0, text="Findings: No mass.", tokens=5, step=1, cue=("effusion",)),
    Matched(
        draft=0, section=Section.FINDINGS, text="No mass.", match=MATCH, distance=0.375, tokens=5, unchecked=("mass",)
    ),
    Pruned(draft=1, reason="trailing", message="Behind.", distance=0.5, tokens=4, rival=0),
    Finished(draft=0, status=DraftStatus.TRUNCATED, tokens=6, error="Cut."),
    Selected(draft=0, distances=(0.25, None), tally=(COUNT,), flags=(FLAG,), not_assessed=("nodule",), tokens_saved=9),
]
REGIONS = (Region(finding="mass", box=(0.0, 0.25, 0.5, 1.0)),)


def test_events_of_the_first_release_load():
    events = [deserialize_event(data) for data in STORED]
    assert events == EVENTS
    assert events[4].status is DraftStatus.TRUNCATED


def select_stored_keys(value, stored):
    if isinstance(stored, dict):
        return {key: select_stored_keys(value[key], stored[key]) for key in stored}
    return list(map(select_stored_keys, value, stored, strict=True)) if isinstance(stored, list) else value


def test_every_key_of_the_first_release_is_still_written():
    for event, stored in zip(EVENTS, STORED, strict=True):
        assert select_stored_keys(serialize_event(event), stored) == stored


def test_later_fields_round_trip():
    text = replace(EVENTS[1], ruled_out=("edema",), regions=REGIONS, rejected=2, is_checked=True)
    data = json.loads(json.dumps(serialize_event(text)))
    assert (data["ruled_out"], data["rejected"], data["is_checked"]) == (["edema"], 2, True)
    assert deserialize_event(data) == text
    started = serialize_event(replace(EVENTS[0], settings=replace(SETTINGS, margin=0.5)))
    assert started["settings"]["margin"] == deserialize_event(started).settings.margin == 0.5


def test_a_run_has_the_documented_fields():
    data = serialize_run(Run.of([*EVENTS[:2], replace(EVENTS[2], regions=REGIONS), *EVENTS[3:]]))
    assert " ".join(data) == "selected drafts distances tally flags not_assessed tokens_saved model corpus settings"
    sentence = {"section": "findings", "text": "No mass.", "match": STORED[2]["match"], "unchecked": ["mass"]}
    sentence["regions"] = [{"finding": "mass", "box": [0, 0.25, 0.5, 1]}]
    assert data["drafts"] == [
        {"status": "truncated", "tokens": 6, "sentences": [sentence], "error": "Cut."},
        {"status": "pruned", "tokens": 0, "sentences": [], "pruning": {"reason": "trailing", "message": "Behind."}},
    ]

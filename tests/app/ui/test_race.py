"""The race's server functions and its chart."""

import random
import re

import pytest

from benchmarks.serving import ServerError
from sdr_app.services.drafting import encode_outgoing_image
from sdr_app.services.film_cache import decode_film
from sdr_app.ui.components.race.chart import Band, Series, build_chart
from sdr_app.ui.components.race.panels import build_panels
from sdr_core.corpus.corpus import NO_MATCH
from sdr_core.drafting.events import Matched, Pruned, Started
from sdr_core.drafting.run import Run
from sdr_core.reports.report import Section
from sdr_core.settings import Settings
from tests.app.ui.scripted import SCRIPT, ScriptedGenerator
from tests.app.ui.serving import wait_until


def prepare_replay(client, run_id):
    wait_until(lambda: client.call("prepare_replay", run_id=run_id))


def get_race(client, run_id, **request):
    return client.call("get_race", run_id=run_id, request=request)


def test_settings_apply_once_the_pruned_drafts_are_regenerated(client, study_id, store, model):
    run_id = client.draft(study_id)["id"]
    assert get_race(client, run_id)["availability"] == "pending"
    with pytest.raises(ServerError, match="not available in full"):
        get_race(client, run_id, changes={"policy": "off"})
    for _ in range(2):
        prepare_replay(client, run_id)
    token_count = sum(len(text.split()) for text in SCRIPT)
    assert f"{token_count} of {token_count} tokens" in get_race(client, run_id, changes={"policy": "off"})["html"]
    assert len(model.films) == 2 and len(store.runs.list_for_study(study_id, "reader")) == 1


def test_a_run_that_the_model_no_longer_reproduces_is_marked(client, study_id, model):
    run_id = client.draft(study_id)["id"]
    model.script = SCRIPT[::-1]
    prepare_replay(client, run_id)
    html = get_race(client, run_id)["html"]
    assert "now writes other drafts" in html and "% saved" not in html


def test_nothing_is_sent_to_a_hosted_model_again(client, study_id, hosted, store):
    radiograph = decode_film(store.studies.read(store.studies.get(study_id).film))
    run_id = client.draft(study_id, model=1, consent=encode_outgoing_image(radiograph, hosted.info.destination)[1])[
        "id"
    ]
    assert get_race(client, run_id)["availability"] == "hosted"
    with pytest.raises(ServerError, match="cannot continue"):
        prepare_replay(client, run_id)
    assert len(hosted.films) == 1


def test_every_frame_renders_and_a_trailing_draft_is_outside_the_margin(client, study_id):
    run_id = client.draft(study_id, settings={"policy": "off"})["id"]
    request = {"changes": {"policy": "clinical", "margin": 0.002}, "typed_drafts": ["Pack an umbrella. It will rain."]}
    last = get_race(client, run_id, **request)
    frames = [get_race(client, run_id, frame=index, **request)["html"] for index in range(last["last_frame"] + 1)]
    assert frames[-1] == last["html"] and [" wins." in html for html in frames].count(True) == 1
    pairs = re.findall(r"([\d.]+) against the leader&#39;s (\d\.\d+)", last["html"])
    assert pairs and all(float(own) - float(leader) >= 0.0019 for own, leader in pairs)


@pytest.mark.parametrize("request_fields", [{"changes": {"k": 9}}, {"changes": {"margin": -1}}, {"frame": -1}])
def test_an_invalid_request_is_refused(client, study_id, request_fields):
    run_id = client.draft(study_id, settings={"policy": "off"})["id"]
    with pytest.raises(ServerError) as caught:
        get_race(client, run_id, **request_fields)
    assert caught.value.status == 400


@pytest.mark.parametrize("is_aligned", [True, False])
def test_no_mark_is_clipped_and_a_mark_is_above_the_band_only_if_its_value_is(is_aligned):
    rng = random.Random(0)
    for _ in range(100):
        drafts = [[rng.randrange(100) / 100 for _ in range(rng.randint(1, 6))] for _ in range(rng.randint(1, 8))]
        leaders = [min(values[i] for values in drafts if i < len(values)) for i in range(max(map(len, drafts)))]
        margin = rng.choice([0.001, 0.055, 0.995])
        series = [Series(index, values, len(values), len(values) - 1) for index, values in enumerate(drafts)]
        chart = build_chart(series, [Band(leader, leader + margin) for leader in leaders], is_aligned)
        for index, values in enumerate(drafts):
            for mark, column, value in zip(chart.marks[index], chart.columns, values, strict=False):
                assert 0 <= mark.y <= 100 and column.left < mark.x < column.left + column.width
                assert (mark.y < column.band_top) == (value > column.band.high)


def test_a_sentence_written_after_the_deciding_one_never_leads():
    def match(draft, distance):
        return Matched(draft, Section.FINDINGS, "The lungs are clear.", NO_MATCH, distance, 1)

    started = Started(ScriptedGenerator().info, "corpus", Settings(k=2))
    events = [started, match(1, 0.5), match(1, 0.1), match(0, 0.3), Pruned(1, "trailing", "", 0.1, 1, 0), match(0, 0.2)]
    (panel,) = build_panels(events, Run.of(events), is_aligned=True)
    assert [column.band.low for column in panel.chart.columns] == [0.3, 0.2]
    assert [mark.value for mark in panel.chart.marks[1]] == [0.5]

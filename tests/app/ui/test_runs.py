"""Starting, following and stopping runs, through the server functions."""

import re

import pytest

from benchmarks.serving import Client, ServerError
from sdr_app.services import jobs, model_registry
from sdr_app.services.agreement import Stance, group_by_stance
from sdr_app.ui.components.drafts.view import get_unparsed_text
from sdr_core import limits
from sdr_core.drafting.events import Selected
from sdr_core.drafting.run import Draft, Run
from tests.app.ui.serving import build_chest_film, wait_until


def start_paused_run(client, model, study_id):
    """The view of a run that has written a sentence and is paused."""
    model.unpaused.clear()
    view = client.call("start_run", study_id=study_id, request={})
    while not any(draft["sentences"] for draft in view["drafts"]):
        view = client.call("poll_job", job_id=view["job_id"], event_count=view["event_count"])
    return view


def list_statuses(view):
    return [draft["status"] for draft in view["drafts"]]


def test_a_run_is_stored_as_it_was_streamed(client, study_id):
    view = client.draft(study_id, settings={"k": 5, "seed": 3})
    assert len(view["drafts"]) == 5 and "pruned" in list_statuses(view) and view["selected"] is not None
    assert client.call("get_run", run_id=view["id"]) == view


def test_a_chosen_draft_is_never_seen_before_its_run_is_stored():
    job = jobs.Job("reader", None, lambda events, error: "run id")
    job.add_event(selected := Selected(0, (), (), (), (), 0))
    assert job.get_snapshot() == (jobs.JobResult("run id"), [selected])


def test_a_page_that_reloads_gets_the_whole_run(client, url, model, study_id):
    view = start_paused_run(client, model, study_id)
    assert client.call("get_study", study_id=study_id)["job_ids"] == [view["job_id"]]
    with pytest.raises(ServerError, match="That run has ended"):
        Client(url, "another").call("poll_job", job_id=view["job_id"])
    model.unpaused.set()
    assert client.wait_for_run(view | {"event_count": -1})["selected"] is not None and len(model.films) == 1


def test_a_job_that_nobody_polls_releases_the_model(client, model, study_id, monkeypatch):
    start_paused_run(client, model, study_id)
    assert model.open_count == 1
    monkeypatch.setattr(jobs, "IDLE_TIMEOUT_SECONDS", 0.1)
    wait_until(lambda: model.open_count == 0)
    study = client.call("get_study", study_id=study_id)
    assert study["job_ids"] == study["runs"] == []


def test_stop_keeps_what_was_written(client, model, study_id):
    view = start_paused_run(client, model, study_id)
    client.call("stop_job", job_id=view["job_id"], save=True)
    stored = client.call("get_run", run_id=client.wait_for_run(view)["id"])
    wait_until(lambda: model.open_count == 0)
    assert "stopped" in list_statuses(stored) and stored["drafts"][0]["sentences"] and stored["selected"] is None


def test_a_run_past_the_queue_depth_is_refused(client, model, study_id, monkeypatch):
    monkeypatch.setattr(limits, "QUEUE_DEPTH", 1)
    start_paused_run(client, model, study_id)
    with pytest.raises(ServerError, match="limit of 1 runs") as refused:
        client.draft(study_id)
    assert refused.value.status == 503


def test_runs_past_the_limit_of_a_local_model_wait(client, model, study_id, monkeypatch):
    monkeypatch.setattr(jobs, "IDLE_TIMEOUT_SECONDS", 60)
    model.unpaused.clear()
    views = [client.call("start_run", study_id=study_id, request={}) for _ in range(model_registry.MAX_LOCAL_RUNS + 2)]
    wait_until(lambda: model.open_count == model_registry.MAX_LOCAL_RUNS)
    assert len(client.call("get_study", study_id=study_id)["job_ids"]) == len(views)
    assert model.open_count == model_registry.MAX_LOCAL_RUNS
    model.unpaused.set()
    assert all(client.wait_for_run(view)["selected"] is not None for view in views)


def test_an_interactive_run_preempts_a_prefetch_which_then_restarts(client, store, model, study_id):
    next_id = client.upload(build_chest_film())[0]["study"]
    model.unpaused.clear()
    client.call("prefetch_drafts", study_id=next_id, request={})
    wait_until(lambda: model.open_count == 1)
    view = start_paused_run(client, model, study_id)
    wait_until(lambda: len(model.films) == 2 and model.open_count == 1)
    model.unpaused.set()
    assert client.wait_for_run(view)["selected"] is not None
    (run,) = wait_until(lambda: client.call("get_study", study_id=next_id)["runs"])
    assert [event.kind for event in store.runs.get_events(run["id"], "reader")].count("started") == 1
    client.call("prefetch_drafts", study_id=next_id, request={})
    assert client.call("get_study", study_id=next_id)["job_ids"] == [] and len(model.films) == 3


def test_a_pruned_draft_is_finished_in_its_stored_run(client, study_id):
    view = client.draft(study_id)
    arguments = {"run_id": view["id"], "draft_index": list_statuses(view).index("pruned")}
    client.wait_for_run(client.call("finish_draft", **arguments))
    assert list_statuses(client.call("get_run", run_id=view["id"]))[arguments["draft_index"]] == "complete"
    assert "pruned draft" in client.wait_for_run(client.call("finish_draft", **arguments))["result"]["error"]


def test_a_sentence_shows_its_sources_and_who_disagrees(client, store, study_id):
    run_id = client.draft(study_id, settings={"k": 4, "policy": "off"})["id"]
    groups = group_by_stance(Run.of(store.runs.get_events(run_id, "reader")), 3, "The heart is enlarged.")
    assert [(group.stance, group.drafts) for group in groups] == [(Stance.DISAGREES, [0, 2]), (Stance.AGREES, [1])]
    html = client.call("inspect_sentence", run_id=run_id, draft_index=3, sentence_index=0)
    assert "Heart size is normal." in html and html.count("<mark>") >= 5


@pytest.mark.parametrize(("text", "expected"), [("**Findings:** The hea", "The hea"), ("Findings:", ""), ("No", "No")])
def test_the_unparsed_text_has_no_header(text, expected):
    assert get_unparsed_text(Draft(text=text)).strip(" *") == expected


def test_pixels_leave_only_with_consent_to_those_pixels(client, hosted, study_id):
    other_id = client.upload(build_chest_film(WindowWidth=20_000))[0]["study"]
    shown, other = (client.get(f"/api/studies/{each}/outgoing/1") for each in (study_id, other_id))
    assert shown.headers["X-Destination"] == "models.example.org" and shown.content.startswith(b"\x89PNG")
    client.call("prefetch_drafts", study_id=study_id, request={"model": 1, "consent": shown.headers["X-Consent"]})
    for consent in (None, other.headers["X-Consent"]):
        assert client.draft(study_id, model=1, consent=consent)["result"]["confirmation"] == "consent"
    wait_until(lambda: not client.call("get_study", study_id=study_id)["job_ids"])
    assert hosted.films == []
    assert client.draft(study_id, model=1, consent=shown.headers["X-Consent"])["selected"] is not None


def test_a_refused_film_drafts_only_once_it_is_overridden(client, model):
    study_id = client.upload(build_chest_film(BodyPartExamined="KNEE"))[0]["study"]
    assert client.draft(study_id)["result"]["confirmation"] == "override" and model.films == []
    assert client.draft(study_id, override=True)["selected"] is not None
    assert "Overridden by reader" in client.call("get_study", study_id=study_id)["films"][0]["notices"][0]


def test_a_bad_setting_is_named(client, study_id):
    with pytest.raises(ServerError, match=r"\bk must be .*1000"):
        client.draft(study_id, settings={"k": 1000})


def test_a_model_that_fails_ends_its_run_and_serves_the_next(client, model, study_id):
    model.script = None
    assert "Drafting failed" in client.draft(study_id)["result"]["error"]
    model.reset()
    assert client.draft(study_id)["selected"] is not None


def test_a_study_is_never_matched_to_its_own_corpus_report(client, store, study_id):
    def list_matched_reports(study_id):
        run_id = client.draft(study_id, settings={"k": 1})["id"]
        html = client.call("inspect_sentence", run_id=run_id, draft_index=0, sentence_index=0)
        sentence = Run.of(store.runs.get_events(run_id, "reader")).drafts[0].sentences[0]
        return [sentence.match.report_id, *re.findall(r"CXR\d+", html)]

    own_id = list_matched_reports(study_id)[0]
    assert own_id not in list_matched_reports(client.upload(build_chest_film(), f"{own_id}.dcm")[0]["study"])

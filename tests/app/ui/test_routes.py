"""An audit of every HTTP route, server function and Gradio event."""

import json
import re
from collections import Counter

import pytest
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount

from benchmarks.serving import Client, ServerError
from sdr_app.server import create_app
from sdr_app.store.answers import Answer
from sdr_app.store.users import User
from tests.app.services.experiments.samples import add_experiment, list_tasks, save_answer
from tests.app.store.samples import NORMAL, add_film
from tests.app.ui.serving import (
    IDENTIFIERS,
    build_chest_film,
    build_context,
    build_review,
    serve_app,
    sign_in_client,
    wait_until,
)

PASSWORD, PRIVATE = "a long password", "zqprivate"


def list_routes(app, prefix=""):
    """Every method and path, those of mounted apps included."""
    for route in iter_route_contexts(app.routes):
        if not isinstance(route.original_route, Mount):
            yield from ((method, prefix + route.path) for method in route.methods or ["GET"])
        elif hasattr(route.app, "routes"):
            yield from list_routes(route.app, prefix + route.path)
        else:
            yield "GET", f"{prefix}{route.path}/static/mount.js"


@pytest.fixture
def routes(context):
    return sorted(set(list_routes(create_app(context).app)))


def fill_path(path, values):
    return re.sub(r"{(\w+)[^}]*}", lambda name: str(values.get(name[1], "0")), path)


def add_accounts(store, *names):
    for name in names:
        store.users.add(User(name, admin=False), PASSWORD, "test")


def call_server_function(client, name, values):
    """Call it with those of `values` that it accepts, which validation errors reveal. Returns the result or error."""
    arguments = dict(values)
    while True:
        try:
            return client.call(name, **arguments)
        except ServerError as error:
            if not (unexpected := re.match(r"(\w+) is not valid: Unexpected keyword", str(error))):
                return error
            del arguments[unexpected[1]]


def trigger_event(client, dependency, values):
    """Run one Gradio event through the queue, with the default values of its inputs. Returns the response stream."""
    state = client.state | {"study_id": values["study_id"], "run_id": values["run_id"]}
    props = {item["id"]: item["props"] for item in client.get("/config").json()["components"]}
    data = [state, *(props[input_id].get("value") for input_id in dependency["inputs"][1:])]
    session = {"session_hash": f"audit-{dependency['id']}"}
    client.post("/gradio_api/queue/join", json={"data": data, "fn_index": dependency["id"], **session})
    return client.get("/gradio_api/queue/data", params=session).text


def collect_responses(client, routes, values):
    """The text of everything that the client can get. Functions that delete or stop something come last."""
    responses = {}
    for method, path in routes:
        if path.startswith("/api/"):
            response = client.request(method, fill_path(path, values), json={})
            responses[path] = f"{response.status_code} {response.headers} {response.text}"
    for dependency in client.get("/config").json()["dependencies"]:
        if dependency["backend_fn"] and dependency["api_name"] != "draft":
            responses[dependency["id"]] = trigger_event(client, dependency, values)
    for name in sorted(client.component_ids, key=lambda name: name.startswith(("delete", "withdraw", "stop"))):
        result = call_server_function(client, name, values)
        responses[name] = f"{result.status} {result}" if isinstance(result, ServerError) else json.dumps(result)
    return responses


def build_values(store, study_id, run_id):
    ids = {"study_id": study_id, "run_id": run_id, "film_id": store.studies.get(study_id).film.id, "kind": "jsonl"}
    content = {"study": study_id, "run": run_id, "draft": 0, "findings": "Text.", "impression": ""}
    return ids | {
        "draft_index": 0,
        "sentence_index": 0,
        "request": {},
        "content": content,
        "is_reviewed": False,
        "sentence": "Text.",
    }


def test_every_route_refuses_a_visitor(url, store, routes):
    add_accounts(store, "ann")
    assert {("POST", "/gradio_api/queue/join"), ("POST", "/gradio_api/upload"), ("POST", "/api/films")} < set(routes)
    with Client(url) as visitor:
        statuses = {route: visitor.request(route[0], fill_path(route[1], {})).status_code for route in routes}
    not_refused = {route: status for route, status in statuses.items() if status != 401}
    assert not_refused == {("GET", "/health"): 200, ("GET", "/"): 303}


def test_only_the_gradio_routes_that_the_app_needs_are_enabled(client, routes):
    own = ("/api/", "/ui/", "/health", "/login", "/logout", "/gradio_api/upload", "/gradio_api/heartbeat")
    paths = {(method, path) for method, path in routes if not path.startswith(own)}
    assert ("GET", "/gradio_api/file={path_or_url:path}") in paths
    enabled = {path for method, path in paths if client.request(method, fill_path(path, {})).status_code != 404}
    api = ("info", "cancel", "component_server", "component_server/", "queue/join", "queue/data")
    expected = {"/", "/config", "/theme.css", "/favicon.ico", *(f"/gradio_api/{name}" for name in api)}
    assert enabled - {"/manifest.json"} == expected
    assert client.get("/ui/blocks.py").status_code == client.get("/gradio_api/upload_progress").status_code == 404


def test_nothing_gives_a_reader_the_work_of_another(url, client, store, routes, study_id):
    add_accounts(store, "ann", "bob")
    ann, bob = (sign_in_client(url, name, PASSWORD) for name in ("ann", "bob"))
    run_id = ann.draft(study_id)["id"]
    ann.call("save_review", **build_review(study_id, run_id, PRIVATE))
    wait_until(lambda: ann.call("get_task", study_id=study_id, request={}))
    store.annotations.save(study_id, "ann", Answer((1,) + (None,) * 6, comment=PRIVATE), based_on=0)
    store.edits.save(study_id, "ann", {"comment": PRIVATE}, 0)
    store.annotations.save_edit(study_id, "ann", {"comment": PRIVATE}, 0)
    values = build_values(store, study_id, run_id)
    assert all(PRIVATE in str(call_server_function(ann, name, values)) for name in ("get_study", "get_task"))
    bob.cookies.set("sdr_reader", "ann")
    for tab in ("annotate", "review"):
        bob.state["tab"] = tab
        responses = collect_responses(bob, routes, values)
        assert [name for name, text in responses.items() if PRIVATE in text] == []
    assert responses["/api/exports/{kind}"].startswith("403") and responses["delete_study"].startswith("403")


def test_nothing_shows_a_blinded_reader_a_patient_a_score_or_a_winner(client, store, routes, study_id):
    values = build_values(store, study_id, client.draft(study_id)["id"])
    client.cookies.set("sdr_mode", "annotate")
    task = wait_until(lambda: client.call("get_task", study_id=study_id, request={}))
    assert task["html"].count("<article") == 7, "the script has eight drafts, of which two are equal"
    responses = collect_responses(client, routes, values)
    secrets = [*IDENTIFIERS.values(), "zqtest", "2004-08-26", "chosen", '"selected"', "CXR", "pruned", "data-draft"]
    assert [(name, word) for name, text in responses.items() for word in secrets if word.lower() in text.lower()] == []
    assert "Study 1" in responses["get_study"] and "Study 1" in responses["get_worklist"]
    assert [client.call("get_worklist", text=text)["position"] for text in ("zqtest", "1")] == ["0 studies", "1 study"]
    answer = {"ranks": [1] + [None] * 6}
    saved = client.call("save_answer", study_id=study_id, answer=answer, based_on=0)
    assert len(saved["revealed"]) == 1


def test_nothing_shows_a_reader_of_an_experiment_an_arm(store, model, routes, tmp_path):
    add_accounts(store, "ann")
    experiment = add_experiment(store, tmp_path, study_count=24, readers=("ann",))
    tasks = list_tasks(store, experiment, "ann")
    save_answer(store, tasks[0], "ann", NORMAL)
    store.experiments.save_measures({tasks[0].item_id: [{"chamfer": 0.31415}] * 2})
    with serve_app(build_context(store, model, blinds_readers=True)) as url:
        client = sign_in_client(url, "ann", PASSWORD)
        values = build_values(store, tasks[0].study_id, "0") | {"study_id": tasks[0].item_id}
        text = str(collect_responses(client, routes, values)) + client.get("/config").text
        views = [client.call("get_task", study_id=task.item_id, request={}) for task in tasks[1:]]
    assert NORMAL.findings[0] in text and not re.search("zqalpha|zqbeta|zqid|31415|heart looks enlarged", text)
    # Every study has the same two drafts, so a response that held more than their order would have more forms.
    forms = Counter(json.dumps(view | {"id": None, "film_id": None}) for view in views)
    assert len(forms) == 2 and len(set(map(len, forms))) == 1


def test_a_tab_in_annotate_mode_stays_blinded_whatever_the_cookie_says(client, study_id):
    client.cookies.set("sdr_mode", "review")
    client.state["tab"] = "annotate"
    assert "Zqtest" not in client.call("get_study", study_id=study_id)["banner"]


def test_the_operator_can_blind_readers_permanently(store, model):
    add_accounts(store, "ann")
    with serve_app(build_context(store, model, blinds_readers=True)) as url:
        client = sign_in_client(url, "ann", PASSWORD)
        study_id = add_film(store, objection="This is a knee.").id
        for path in ("/api/films", "/api/sample", "/gradio_api/upload"):
            assert client.post(path, content=build_chest_film()).status_code == 403
        assert "Blinded" in client.call("get_study", study_id=study_id)["banner"]
        for name in ("get_task", "start_run"):
            assert (
                call_server_function(client, name, {"study_id": study_id, "request": {"override": True}}).status == 403
            )

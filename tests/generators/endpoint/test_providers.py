import subprocess
import sys

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sdr_core.errors import InputError
from sdr_core.generators.protocol import DraftStatus
from sdr_core.generators.providers import resolve_endpoint
from tests.generators.endpoint import mock_server
from tests.generators.endpoint.mock_server import REPORT, HttpResponse

HOSTED_MODELS = [
    ("openai:gpt-6-luna", mock_server.reply_as_gpt_5, "seed", 421),
    ("gemini:gemini-3.5-flash-lite", mock_server.reply_as_gemini, None, 121),
    ("openai:gpt-4o-mini", mock_server.reply_as_gpt_4o, "seed", 21),
    ("openai:gpt-5-mini", mock_server.reply_as_gpt_5, "seed", 421),
    ("gemini:gemini-2.5-flash-lite", mock_server.reply_as_gemini, None, 121),
    ("mistral:mistral-small-latest", mock_server.reply_as_mistral, "random_seed", 21),
]


@pytest.mark.parametrize("model", [None, "openai/clip-vit-base-patch32", "mistral", "gemini/x", "runs/a:b", r"C:\run"])
def test_a_name_without_a_preset_stays_local(model):
    assert resolve_endpoint(model, None) is None


@pytest.mark.parametrize(
    ("preset", "host"),
    [("openai", "api.openai.com"), ("Gemini", "generativelanguage.googleapis.com"), ("mistral", "api.mistral.ai")],
)
def test_a_preset_needs_its_key_and_names_its_destination(preset, host, monkeypatch):
    with pytest.raises(InputError, match=f"Set {preset.upper()}_API_KEY"):
        resolve_endpoint(f"{preset}:ft:a", None)
    monkeypatch.setenv(f"{preset.upper()}_API_KEY", "k")
    endpoint = resolve_endpoint(f"{preset}:ft:a", None)
    assert (endpoint.destination, endpoint.model) == (host, "ft:a")


@pytest.mark.parametrize(
    ("url", "destination"),
    [
        ("http://LOCALHOST:8000/v1", None),
        ("http://127.0.0.2/v1", None),
        ("http://[::1]:8000", None),
        ("http://192.0.2.7:8000/v1", "192.0.2.7"),
        ("http://localhost.example/v1", "localhost.example"),
        ("http://127.0.0.1.example/v1", "127.0.0.1.example"),
        ("https://localhost:pw@gpu.example/v1", "gpu.example"),
    ],
)
def test_only_loopback_has_no_destination(url, destination):
    assert resolve_endpoint("m", url).destination == destination


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1 "])
def test_url_suffixes_are_normalized(tail):
    assert resolve_endpoint("m", f"http://localhost:8000{tail}").url == "http://localhost:8000/v1"


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8000",
        "ftp://a/",
        "http://",
        "http://a:hunter2/",
        "http://[::1",
        "http://a b/",
        "http://a?hunter2",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="URL") as error:
        resolve_endpoint("m", url)
    assert "hunter2" not in str(error.value)


@given(st.text("a1.:/@[]%\\ é\0", max_size=14))
def test_any_url_is_refused_or_means_the_same_host_to_the_client(rest):
    try:
        endpoint = resolve_endpoint("m", f"http://{rest}")
    except InputError:
        return
    url = httpx2.URL(endpoint.url)
    assert not url.userinfo
    assert endpoint.destination in (None, url.raw_host.decode())


@pytest.mark.parametrize(
    ("name", "value"), [("SDR_API_KEY", "k\u201d"), ("SDR_ENDPOINT_TIMEOUT", "0"), ("SDR_ENDPOINT_TIMEOUT", "soon")]
)
def test_a_bad_variable_is_named(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        resolve_endpoint("m", "http://localhost/v1")


def test_a_servers_only_model_is_found(server):
    assert resolve_endpoint(None, server.url).model == "only-model"


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["base", "adapter"], "--model.*lists base, adapter"),
        ([], "--model"),
        (HttpResponse(404), "--model"),
        (HttpResponse(200, "<html>Welcome</html>"), "--model"),
        (HttpResponse(401), "needs the API key in SDR_API_KEY"),
    ],
)
def test_a_server_without_exactly_one_model_raises_an_input_error(server, models, message):
    server.models = models
    with pytest.raises(InputError, match=message):
        resolve_endpoint(None, server.url)


@pytest.mark.parametrize(("model", "provider", "seed", "tokens"), HOSTED_MODELS)
def test_a_preset_is_accepted_at_the_first_try(server, generate_drafts, model, provider, seed, tokens):
    server.reply = provider
    drafts = generate_drafts(resolve_endpoint(model, server.url), k=3)
    assert {(d.text, d.end, d.tokens) for d in drafts} == {(REPORT, DraftStatus.COMPLETE, tokens)}
    assert len(server.requests) == 3
    if seed:
        assert len({request.body[seed] for request in server.requests}) == 3


@pytest.mark.parametrize("provider", [mock_server.reply_as_gemini, mock_server.reply_as_mistral])
def test_rejected_parameters_are_omitted_on_retry(server, generate_drafts, provider):
    server.reply = provider
    assert generate_drafts()[0].end is DraftStatus.COMPLETE
    assert server.requests[-1].body["temperature"] == 0.7


def test_a_reasoning_model_under_another_name_keeps_its_limit(server, generate_drafts):
    server.reply = mock_server.reply_as_gpt_5
    assert generate_drafts(max_tokens=2000)[0].end is DraftStatus.COMPLETE
    assert server.requests[-1].body["max_completion_tokens"] == 2000


def test_a_seed_repeats_its_requests(server, generate_drafts):
    for seed in (1, 1, 2):
        generate_drafts(seed=seed)
    first, again, other = (request.body["seed"] for request in server.requests)
    assert first == again != other


def test_choosing_a_model_imports_no_client():
    code = "import sys, sdr_core.generators.providers; sys.exit(bool({'openai', 'torch'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

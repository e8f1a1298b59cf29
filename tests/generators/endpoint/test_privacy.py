import base64
import io
import logging
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from sdr_core.generators.endpoint import EndpointGenerator, encode_request_image
from sdr_core.generators.protocol import DraftStatus
from sdr_core.generators.providers import resolve_endpoint
from sdr_core.imaging.loading import load_radiograph, sample_film
from tests.generators.endpoint.mock_server import (
    HttpResponse,
    create_gemini_error,
    create_openai_error,
    reply_in_sequence,
    run_server,
)

KEY = "sk-Zq81xWv0Jr57LmTt"
PLAIN_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent"}


@pytest.fixture
def openai_environment(monkeypatch):
    with run_server() as other_server:
        monkeypatch.setenv("OPENAI_BASE_URL", other_server.url)
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, name.lower())
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: a\nAuthorization: Bearer b")
        yield
        assert not other_server.requests


def test_only_the_shown_pixels_and_the_prompt_are_sent(server, generate_drafts):
    radiograph = load_radiograph(sample_film())
    assert radiograph.header.patient_name
    generate_drafts(radiograph=radiograph)

    (request,) = server.requests
    png = encode_request_image(radiograph)
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(png).decode()}"}}
    text = {"type": "text", "text": "0"}
    assert request.body["messages"] == [{"role": "user", "content": [image, text]}]
    assert request.body.keys() == {"model", "messages", "stream", "stream_options", "seed", "max_tokens", "temperature"}
    assert request.headers.keys() == PLAIN_HEADERS
    sent, (height, width) = Image.open(io.BytesIO(png)), radiograph.display().shape
    sent.load()
    assert (sent.info, max(sent.size)) == ({}, 1024)
    assert sent.width / sent.height == pytest.approx(width / height, abs=0.002)


def test_a_small_film_is_sent_as_it_is(film):
    assert np.array_equal(Image.open(io.BytesIO(encode_request_image(film))), film.display())


@pytest.mark.parametrize("model", [None, "openai:gpt-4o-mini"])
def test_nothing_meant_for_openai_goes_to_another_url(server, generate_drafts, openai_environment, model):
    generate_drafts(resolve_endpoint(model, server.url))
    assert server.requests
    assert all(request.headers.keys() <= PLAIN_HEADERS for request in server.requests)


@pytest.mark.parametrize("preset", ["openai", "gemini", "mistral"])
def test_each_provider_gets_its_own_key(server, generate_drafts, openai_environment, monkeypatch, preset):
    monkeypatch.setenv("SDR_API_KEY", "another")
    monkeypatch.setenv(f"{preset.upper()}_API_KEY", f"{KEY}\r\n")
    generate_drafts(resolve_endpoint(f"{preset}:m", None))
    (request,) = server.requests
    assert (request.path, request.headers["authorization"]) == (f"/v1/{preset}/chat/completions", f"Bearer {KEY}")
    assert ("openai-organization" in request.headers) == (preset == "openai")
    assert request.body.get("store") is (False if preset == "openai" else None)


@pytest.mark.parametrize(
    "reply",
    [
        create_openai_error(401, f"Incorrect API key provided: {KEY[:6]}****{KEY[-4:]}.", "invalid_api_key"),
        create_gemini_error(403, f"Consumer 'api_key:{KEY}' has been suspended."),
        HttpResponse(502, f"No route for the key that ends in {KEY[-4:]}"),
        [{"error": {"message": f"Upstream refused {KEY}"}}],
    ],
)
def test_no_part_of_a_key_is_shown_or_logged(server, generate_drafts, monkeypatch, caplog, reply):
    monkeypatch.setenv("SDR_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    server.reply = reply_in_sequence(reply)
    (draft,) = generate_drafts()
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert draft.error
    for shown in (draft.error, caplog.text, repr(resolve_endpoint("m", server.url))):
        assert KEY[:6] not in shown
        assert KEY[-4:] not in shown


def test_a_login_in_the_url_is_used_but_never_shown(server, generate_drafts, caplog):
    caplog.set_level(logging.DEBUG)
    server.reply = reply_in_sequence(HttpResponse(403, "reader:hunter@2 may not"))
    endpoint = resolve_endpoint("/home/reader/models/merged", server.url.replace("//", "//reader:hunter%402@"))
    (draft,) = generate_drafts(endpoint)
    assert server.requests[0].headers["authorization"] == f"Basic {base64.b64encode(b'reader:hunter@2').decode()}"
    assert EndpointGenerator(endpoint).info.name == f"merged at 127.0.0.1:{server.server_port}"
    assert "hunter" not in f"{endpoint} {draft.error} {caplog.text}"


def test_the_model_says_where_the_film_goes():
    remote = resolve_endpoint("m", "https://gpu.example/v1")
    assert EndpointGenerator(remote).info.destination == "gpu.example"
    assert EndpointGenerator(replace(remote, url="http://[::1]/v1")).info.destination is None


def test_loopback_is_never_reached_through_a_proxy(server, generate_drafts, monkeypatch):
    with run_server() as proxy:
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.url.removesuffix("/v1"))
        assert generate_drafts(resolve_endpoint(None, server.url))[0].end is DraftStatus.COMPLETE
        assert not proxy.requests


def test_a_redirect_is_not_followed(server, generate_drafts):
    with run_server() as other_server:
        server.reply = reply_in_sequence(
            HttpResponse(307, headers={"location": f"{other_server.url}/chat/completions"})
        )
        assert "redirects" in generate_drafts()[0].error
        assert not other_server.requests

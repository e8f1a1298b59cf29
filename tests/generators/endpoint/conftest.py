import os
from dataclasses import replace

import numpy as np
import pytest

from sdr_core.generators import endpoint, providers
from sdr_core.generators.endpoint import EndpointGenerator
from sdr_core.generators.protocol import TextDelta
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.settings import Settings
from tests.generators.endpoint.mock_server import create_requests, run_server


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "SDR_ENDPOINT_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)


@pytest.fixture
def server(monkeypatch):
    """A mock server, to which every preset's URL also points."""
    monkeypatch.setattr(endpoint, "BACKOFF_SECONDS", (0.01, 0.01, 0.01))
    with run_server() as server:
        for name, preset in providers.PRESETS.items():
            monkeypatch.setitem(providers.PRESETS, name, replace(preset, url=f"{server.url}/{name}"))
        yield server


@pytest.fixture
def film():
    return Radiograph.from_array(np.arange(48 * 64, dtype=np.uint8).reshape(48, 64))


@pytest.fixture
def generate_drafts(server, film):
    """Stream every draft to its end, and return one merged delta for each."""

    def generate(target=None, *, radiograph=film, timeout=20, k=1, seed=0, **settings):
        generator = EndpointGenerator(
            replace(target or providers.resolve_endpoint("some-model", server.url), timeout=timeout)
        )
        drafts = [TextDelta(index, "", 0) for index in range(k)]
        for step in generator.generate(radiograph, create_requests(k), Settings(k, seed, **settings)).steps:
            for delta in step:
                previous = drafts[delta.draft]
                drafts[delta.draft] = replace(
                    delta, text=previous.text + delta.text, tokens=previous.tokens + delta.tokens
                )
        return drafts

    return generate

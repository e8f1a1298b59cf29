import pytest

from benchmarks.serving import Client
from tests.app.ui.scripted import ScriptedGenerator
from tests.app.ui.serving import build_chest_film, build_context, serve_app


@pytest.fixture
def model():
    return ScriptedGenerator()


@pytest.fixture
def hosted():
    return ScriptedGenerator("hosted", "models.example.org")


@pytest.fixture
def context(store, model, hosted):
    return build_context(store, model, hosted)


@pytest.fixture
def url(context, model):
    with serve_app(context) as address:
        context.models.get()
        model.reset()
        yield address


@pytest.fixture
def client(url):
    with Client(url) as opened:
        yield opened


@pytest.fixture
def study_id(client):
    return client.upload(build_chest_film(), "zqtest.dcm")[0]["study"]

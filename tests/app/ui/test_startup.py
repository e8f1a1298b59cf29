import socket
import threading

from click.testing import CliRunner

from benchmarks.serving import Client
from sdr_app.cli import main
from sdr_app.services.context import AppContext
from sdr_app.services.model_registry import ModelRegistry
from sdr_core.corpus.default import load_default_corpus
from sdr_core.drafting.drafter import Drafter
from sdr_core.errors import InputError
from tests.app.ui.serving import serve_app, wait_until


def test_the_page_is_served_while_the_model_loads_and_a_failed_load_can_be_retried(store, model):
    has_failed = threading.Event()

    def load_drafters():
        if has_failed.is_set():
            return [Drafter(model, load_default_corpus())]
        has_failed.wait()
        raise InputError("The model did not download.")

    with serve_app(AppContext(store, ModelRegistry(load_drafters))) as url, Client(url) as client:
        try:
            assert client.get("/").is_success and not client.call("get_models")["loading"]["failed"]
        finally:
            has_failed.set()
        wait_until(lambda: client.call("get_models")["loading"]["failed"])
        study_id = client.post("/api/sample").json()["study"]
        assert client.draft(study_id)["result"]["error"] == "The model did not download."
        client.call("get_models", retry=True)
        assert client.draft(study_id)["id"]


def test_a_busy_port_is_named(data_dir):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = CliRunner().invoke(main, ["serve", f"--port={port}", f"--data-dir={data_dir}"])
    assert result.exit_code == 1 and f"Port {port} is in use" in result.output

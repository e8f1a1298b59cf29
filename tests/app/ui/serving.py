"""The app on a real socket in this process, with scripted models."""

import io
import socket
import threading
import time
from contextlib import contextmanager

import pydicom
import uvicorn
from pydicom.uid import generate_uid

from benchmarks.serving import Client
from sdr_app.server import create_app
from sdr_app.services.context import AppContext
from sdr_app.services.model_registry import ModelRegistry
from sdr_core.corpus.default import load_default_corpus
from sdr_core.drafting.drafter import Drafter
from sdr_core.imaging.loading import sample_film

IDENTIFIERS = {"PatientName": "Zqtest^Qwa", "PatientID": "ZQ884213", "AccessionNumber": "ACC55107"}


def build_context(store, *generators, **options):
    return AppContext(
        store, ModelRegistry(lambda: [Drafter(generator, load_default_corpus()) for generator in generators]), **options
    )


@contextmanager
def serve_app(context):
    """Yields the URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(context), log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def sign_in_client(url, name, password):
    client = Client(url, name)
    assert client.post("/login", data={"username": name, "password": password}).is_success
    return client


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out after 60 s"
        time.sleep(0.02)
    return result


def build_review(study_id, run_id, findings):
    """The arguments of `save_review` for a reader's first review, from the run's first draft."""
    content = {"run": run_id, "draft": 0, "findings": findings, "impression": ""}
    return {"study_id": study_id, "film_id": "", "content": content, "seconds": 1, "based_on": 0}


def build_chest_film(offset=0, **elements):
    """The sample's pixels, reduced, as a new study of an invented patient. Each `offset` gives other pixels."""
    film = pydicom.dcmread(sample_film())
    film.set_pixel_data(film.pixel_array[offset::4, ::4].copy(), film.PhotometricInterpretation, film.BitsStored)
    film.update({"StudyInstanceUID": generate_uid(), **IDENTIFIERS, **elements})
    file = io.BytesIO()
    film.save_as(file)
    return file.getvalue()

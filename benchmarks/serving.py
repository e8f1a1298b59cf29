"""`sdr serve` in a subprocess, an HTTP client and Chromium, for the benchmarks and the browser tests."""

import io
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
import pydicom
from playwright.sync_api import Browser, sync_playwright

from sdr_core.imaging.loading import sample_film
from sdr_core.imaging.radiograph import Radiograph

_CHROMIUM_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)


class Server:
    def __init__(self, data_dir: Path) -> None:
        self._command = [sys.executable, "-m", "sdr_app", "serve", "--port=0", f"--data-dir={data_dir}"]

    def __enter__(self) -> Server:
        """Returns as soon as the page is served, which is before the model has loaded."""
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.url = next(word for word in self.process.stdout.readline().split() if word.startswith("http"))
        self.create_client().get("/").raise_for_status()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def restart(self) -> None:
        self.__exit__()
        self.__enter__()

    def create_client(self, reader: str = "reader") -> Client:
        return Client(self.url, reader)


class ServerError(Exception):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client(httpx2.Client):
    """Makes the page's requests without a browser."""

    def __init__(self, url: str, reader: str = "reader") -> None:
        super().__init__(base_url=url, cookies={"sdr_reader": reader}, timeout=300, trust_env=False)
        self.state = {"reader": reader, "tab": "review"}

    @cached_property
    def component_ids(self) -> dict[str, int]:
        """The Gradio component of each server function."""
        components = self.get("/config").raise_for_status().json()["components"]
        return {name: item["id"] for item in components for name in item["props"].get("server_fns") or ()}

    def call(self, name: str, /, **arguments: Any) -> Any:
        body = {"component_id": self.component_ids[name], "fn_name": name, "session_hash": "client"}
        body["data"] = {"client": self.state, "arguments": arguments}
        response = self.post("/gradio_api/component_server", json=body).raise_for_status().json()
        if "error" in response:
            raise ServerError(response["error"], response["status"])
        return response["result"]

    def upload(self, data: bytes, name: str = "film") -> list[dict[str, Any]]:
        response = self.post("/api/films", content=data, headers={"X-File-Name": name}).raise_for_status()
        return [json.loads(line) for line in response.text.splitlines()]

    def draft(self, study_id: str, **request: Any) -> dict[str, Any]:
        return self.wait_for_run(self.call("start_run", study_id=study_id, request=request))

    def wait_for_run(self, view: dict[str, Any]) -> dict[str, Any]:
        while not view["result"]:
            view = self.call("poll_job", job_id=view["job_id"], event_count=view["event_count"])
        return view

    def wait_for_models(self) -> None:
        while loading := self.call("get_models")["loading"]:
            if loading["failed"]:
                raise RuntimeError(loading["message"])
            time.sleep(0.1)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_FLAGS.split())


def build_dicom(film: Radiograph, patient_id: str) -> bytes:
    """A film as a study of its own, at the size and depth of the sample: four million pixels of 16 bits."""
    dataset = pydicom.dcmread(sample_film())
    values = np.asarray(film.resize_to(dataset.Columns, dataset.Rows), np.uint16)
    dataset.set_pixel_data(values * 257, "MONOCHROME2", 16)
    dataset.PatientID, dataset.WindowCenter, dataset.WindowWidth = patient_id, 2**15, 2**16
    file = io.BytesIO()
    dataset.save_as(file)
    return file.getvalue()

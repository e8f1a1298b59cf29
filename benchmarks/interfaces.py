"""Seconds for each feature through each interface that offers it, for a small and a large count of studies.

Imports and triage use the train split's frontal films, and each interface has a store of its own. The experiment is
that of `benchmarks.experiment`. A draft is of one full-size DICOM, and only the command line includes model loading.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gradio_client

from benchmarks import films
from benchmarks.experiment import insert_answers, write_inputs
from benchmarks.serving import Server, build_dicom, launch_chromium
from sdr_app.exports.files import write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.services.context import AppContext
from sdr_app.services.experiments.creation import create_experiment
from sdr_app.services.experiments.report import render_report
from sdr_app.services.experiments.results import compute_experiment_results
from sdr_app.services.experiments.sources import read_manifest_studies
from sdr_app.services.intake import import_files
from sdr_app.services.model_registry import ModelRegistry
from sdr_app.services.triage import TriageService
from sdr_app.store.protocols import Protocol
from sdr_app.store.store import Store
from sdr_core.datasets.manifest import read_manifest
from sdr_core.drafting.drafter import Drafter
from sdr_core.imaging.loading import load_radiograph
from sdr_core.imaging.sources import list_source_files
from sdr_core.settings import Settings

READER_COUNT = 3
DRAFT_COUNT = 6


class Stopwatch(dict[str, float]):
    @contextmanager
    def measure(self, name: str, repeat_count: int = 1) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[name] = round((time.perf_counter() - start) / repeat_count, 2)


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks interfaces", description=__doc__)
    parser.add_argument("--films", type=Path, default=films.OPEN_I, help="a manifest (default: Open-i in ../shared)")
    parser.add_argument("--counts", type=int, nargs="+", default=[10, 1000])
    options = parser.parse_args(argv)
    paths, drafter = [study.frontal for study in read_manifest(options.films, "train")], Drafter.load()
    drafter.warm_up()
    figures: dict[str, Stopwatch] = {}
    for count in options.counts:
        with tempfile.TemporaryDirectory() as directory:
            figures[str(count)] = stopwatch = Stopwatch()
            time_intake(stopwatch, Path(directory), paths[:count], drafter)
            time_experiment(stopwatch, Path(directory), count)
    with tempfile.TemporaryDirectory() as directory:
        figures["draft"] = Stopwatch()
        time_drafts(figures["draft"], Path(directory), paths[-DRAFT_COUNT:], drafter)
    return figures


def run_cli(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "sdr_app", *map(str, arguments)], check=True, capture_output=True)


def time_intake(stopwatch: Stopwatch, directory: Path, paths: Sequence[Path], drafter: Drafter) -> None:
    with closing(Store(directory / "python")) as store, stopwatch.measure("import_and_triage_python"):
        with stopwatch.measure("import_python"):
            files = (file for path in paths for file in list_source_files(path))
            list(import_files(AppContext(store, ModelRegistry(list)), "reader", files))
        triage = TriageService(store, lambda: drafter.prompt_builder.screener, lambda: False)
        while triage.process_batch():
            pass
    with Server(directory / "page") as server, launch_chromium() as browser:
        client, page = server.create_client(), browser.new_page()
        client.wait_for_models()
        page.goto(server.url)
        page.get_by_role("button", name="Open files").wait_for()
        with stopwatch.measure("import_and_triage_page"):
            with stopwatch.measure("import_page"):
                page.set_input_files("#files", list(paths))
                page.get_by_text("films added").wait_for(timeout=0)
            while client.call("get_worklist")["is_screening"]:
                time.sleep(0.25)


def time_experiment(stopwatch: Stopwatch, directory: Path, study_count: int) -> None:
    (manifest, drafts), data_dir = write_inputs(directory, study_count), directory / "experiment"
    with stopwatch.measure("create_cli"):
        run_cli("experiment", "create", "timed", manifest, "--drafts", drafts, "--data-dir", directory / "cli")
    with closing(Store(data_dir)) as store:
        with stopwatch.measure("create_python"):
            selection = read_manifest_studies(manifest, None)
            experiment = create_experiment(store, "timed", Protocol(()), selection, [drafts], "operator")
        insert_answers(store, experiment, data_dir / "sdr.sqlite", READER_COUNT)
        with stopwatch.measure("results_python"):
            render_report(compute_experiment_results(store, experiment))
        with stopwatch.measure("export_python"):
            write_export(store, ExportFormat.CSV, io.BytesIO(), "operator")
    with stopwatch.measure("results_cli"):
        run_cli("experiment", "results", "timed", "--data-dir", data_dir)
    with stopwatch.measure("export_cli"):
        run_cli("export", "--data-dir", data_dir)
    with Server(data_dir) as server:
        (client := server.create_client()).wait_for_models()
        for name, path in (("results_page", "/api/report?name=timed"), ("export_page", "/api/exports/csv")):
            with stopwatch.measure(name):
                client.get(path).raise_for_status()


def time_drafts(stopwatch: Stopwatch, directory: Path, sources: Sequence[Path], drafter: Drafter) -> None:
    paths = [directory / f"{index}.dcm" for index in range(len(sources))]
    for path, source in zip(paths, sources, strict=True):
        path.write_bytes(build_dicom(load_radiograph(source), path.stem))
    with stopwatch.measure("python", len(paths)):
        for path in paths:
            list(drafter.draft(load_radiograph(path), Settings(seed=1)))
    with stopwatch.measure("cli"):
        run_cli("draft", paths[0], "--seed", 1)
    with Server(directory / "api") as server:
        server.create_client().wait_for_models()
        client = gradio_client.Client(server.url, analytics_enabled=False, verbose=False)
        with stopwatch.measure("api", len(paths)):
            for path in paths:
                client.predict(gradio_client.handle_file(path), seed=1, api_name="/draft")

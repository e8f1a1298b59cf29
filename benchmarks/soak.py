"""Simulated readers work through studies together over HTTP: errors, mixed-up studies, and the server's memory."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from tqdm import tqdm

from benchmarks import films
from benchmarks.serving import Client, Server, build_dicom
from sdr_core.imaging.loading import read_radiograph


class WrongStudyError(Exception):
    """A reader received data of another study."""


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks soak", description=__doc__)
    parser.add_argument("--manifest", type=Path, help=films.HELP)
    parser.add_argument("--readers", type=int, default=8)
    parser.add_argument("--studies", type=int, default=200)
    options = parser.parse_args(argv)

    radiographs = films.load_films(options.manifest, options.studies)
    errors: list[Exception] = []
    megabytes: list[float] = []
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(Path(directory)) as server,
        tqdm(total=options.studies) as bar,
    ):
        server.create_client().wait_for_models()
        process = psutil.Process(server.process.pid)

        def run_reader(reader: int) -> None:
            with server.create_client(f"reader-{reader}") as client:
                for number in range(reader, options.studies, options.readers):
                    try:
                        _review_study(client, number, build_dicom(radiographs[number], f"soak-{number}"))
                    except Exception as error:
                        errors.append(error)
                    megabytes.append(process.memory_info().rss / 2**20)
                    bar.update()

        start = time.perf_counter()
        with ThreadPoolExecutor(options.readers) as pool:
            list(pool.map(run_reader, range(options.readers)))
        seconds = time.perf_counter() - start
        reviews = len(server.create_client().get("/api/exports/jsonl").text.splitlines())
    quarters = [megabytes[len(megabytes) * n // 4 : len(megabytes) * (n + 1) // 4] for n in range(4)]
    return {
        "readers": options.readers,
        "studies": options.studies,
        "reviews_stored": reviews,
        "errors": [repr(error) for error in errors if not isinstance(error, WrongStudyError)],
        "wrong_study": [str(error) for error in errors if isinstance(error, WrongStudyError)],
        "seconds": round(seconds, 1),
        "megabytes_by_quarter": [round(median(quarter)) for quarter in quarters if quarter],
        "megabytes_peak": round(max(megabytes)),
    }


def _review_study(client: Client, number: int, film: bytes) -> None:
    """Make the requests of one review, and check that each response belongs to this study."""

    def check(subject: str, actual: object, expected: object) -> None:
        if actual != expected:
            raise WrongStudyError(f"the {subject} of study {number}")

    study_id = client.upload(film)[0]["study"]
    study = client.call("get_study", study_id=study_id)
    check("patient", f">soak-{number}<" in study["banner"], True)
    client.call("get_worklist", study_id=study_id)
    run = client.draft(study_id, settings={"seed": number}, override=True)
    if run["result"]["error"]:
        raise RuntimeError(run["result"]["error"])
    check("seed", run["settings"]["seed"], number)
    pixels = client.get(f"/api/studies/{study_id}/films/{study['film_id']}").content
    check("pixels", pixels, read_radiograph(film).values.tobytes())

    chosen = run["drafts"][run["selected"]]
    content = chosen["report"] | {"impression": f"Study {number}.", "study": study_id}
    content |= {"run": run["id"], "draft": run["selected"]}
    client.call("autosave_report", study_id=study_id, content=content, edit_version=0)
    versions = {"based_on": 0, "edit_version": 1}
    client.call("save_review", study_id=study_id, film_id=study["film_id"], content=content, seconds=1, **versions)
    review = client.call("get_study", study_id=study_id)["review"]
    check("review", (review["impression"], review["draft_text"]), (content["impression"], chosen["text"]))
    check("stored run", client.call("get_run", run_id=run["id"])["drafts"], run["drafts"])

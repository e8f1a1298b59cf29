"""The time to query a screened worklist of `--studies`, and the delay that background screening adds to a run."""

import argparse
import random
import secrets
import tempfile
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.timing import summarize_seconds, time_interleaved
from sdr_app.services.triage import TriageService
from sdr_app.store.database import Database
from sdr_app.store.schema.studies import screenings
from sdr_app.store.screenings import Triage
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredFilm, insert_film
from sdr_app.store.worklist import Progress, WorklistQuery
from sdr_core import Drafter, Settings
from sdr_core.imaging.loading import read_radiograph, sample_film
from sdr_core.imaging.radiograph import Header

BACKLOG_SIZE = 24


def time_worklist(directory: Path, study_count: int) -> dict:
    """Every query of one view of the worklist, for a study in the middle of it."""
    generator = random.Random(0)
    with closing(Store(directory)) as store, closing(Database(directory / "sdr.sqlite")) as database:
        with database.begin_write() as connection:
            for number in range(study_count):
                header = Header(patient_id=str(number), priority="STAT" if number % 20 == 0 else "")
                film = StoredFilm(secrets.token_hex(16), "", "film", header, (), None, None)
                insert_film(connection, film, film.id)
                findings = generator.choice(["pneumothorax effusion", "effusion", "cardiomegaly", "", "", ""])
                row = {"findings": findings, "is_critical": "pneumothorax" in findings, "score": generator.random()}
                connection.execute(screenings.insert().values(film_id=film.id, screener_id="", **row))
        study_id = store.worklist.get_page(WorklistQuery("reader"), study_count // 2).items[0].study.id

        def open_worklist(query: WorklistQuery) -> None:
            store.worklist.get_page(query, store.worklist.get_index(query, study_id) // 50 * 50)
            store.worklist.list_findings(query)
            for backwards in (False, True):
                store.worklist.find_neighbor(query, study_id, backwards=backwards)

        query = WorklistQuery("reader", progress=set(Progress) - {Progress.DONE})
        return summarize_seconds(time_interleaved({"worklist": open_worklist}, [query] * 9, query)["worklist"])


def time_runs(directory: Path, repeat_count: int) -> dict[str, list[float]]:
    """Each run starts at a random moment of the screening of full-size DICOM films, or with the service paused."""
    drafter, data, generator = Drafter.load(), sample_film().read_bytes(), random.Random(0)
    radiograph, is_busy = read_radiograph(data), threading.Event()
    seconds: dict[str, list[float]] = {"paused": [], "screening": []}
    with closing(Store(directory)) as store:
        copies = (replace(radiograph, header=Header(patient_id=str(index))) for index in range(BACKLOG_SIZE))
        film_ids = [store.studies.add(data, "film", copy, None, "benchmark").film.id for copy in copies]
        is_busy.set()
        with closing(TriageService(store, lambda: drafter.prompt_builder.screener, is_busy.is_set)) as service:
            service.start()
            for name in list(seconds) * (repeat_count + 1):
                for film_id in film_ids:
                    store.screenings.save(film_id, "an earlier screener", Triage((), False))
                if name == "screening":
                    is_busy.clear()
                time.sleep(generator.uniform(0.5, 1))
                is_busy.set()
                start = time.perf_counter()
                list(drafter.draft(radiograph, Settings(seed=0)))
                seconds[name].append(time.perf_counter() - start)
    return {name: times[1:] for name, times in seconds.items()}


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks worklist", description=__doc__)
    parser.add_argument("--studies", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=9, help="runs in each condition; 0 loads no model")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as directory:
        results: dict = {"worklist": time_worklist(Path(directory, "worklist"), options.studies)}
        if options.repeats:
            seconds = time_runs(Path(directory, "runs"), options.repeats)
            results |= {name: summarize_seconds(times) for name, times in seconds.items()}
            results["ratio"] = round(median(seconds["paused"]) / median(seconds["screening"]), 3)
    return results

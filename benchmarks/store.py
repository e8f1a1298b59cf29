"""Store latency at `--studies` and at a tenth of it: worklist, opening a study, results, export and deletion."""

import argparse
import io
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import summarize_seconds, time_interleaved
from sdr_app.exports.files import write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.services.experiments.results import compute_experiment_results
from sdr_app.services.results import compute_review_results
from sdr_app.store.answers import Answer
from sdr_app.store.schema.columns import metadata
from sdr_app.store.store import Store
from sdr_app.store.worklist import Progress, WorklistQuery
from sdr_core.corpus.match import Match
from sdr_core.drafting.events import Event, Finished, Matched, Selected, Started, Text
from sdr_core.generators.protocol import DraftStatus, ModelInfo
from sdr_core.imaging.loading import read_radiograph, sample_film
from sdr_core.imaging.radiograph import Header, Radiograph
from sdr_core.reports.report import Section
from sdr_core.settings import Rule, Settings

_SEED_STUDY_COUNT = 10
_ID_COLUMNS = {"id", "key", "study_id", "film_id", "run_id", "item_id"}


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks store")
    parser.add_argument("--studies", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(argv)
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as directory:
        sizes = options.studies // 10, options.studies
        stores = {str(size): _create_store(Path(directory, str(size)), size) for size in sizes}
        for task in (list_worklist, search_worklist, open_study, compute_all_results, export_csv, delete_study):
            variants: dict[str, Callable[[int], object]] = {n: partial(task, *store) for n, store in stores.items()}
            seconds = time_interleaved(variants, range(options.repeats), 0)
            small, large = (summarize_seconds(each)["median"] for each in seconds.values())
            figures[task.__name__] = dict(zip(stores, (small, large), strict=True), growth=round(large / small, 1))
        for store, _ in stores.values():
            store.close()
    return figures


def list_worklist(store: Store, study_id: str, _: int) -> object:
    """The last page of unfinished studies, which is the slowest, and both neighbors."""
    query = WorklistQuery("reader-a", progress=[Progress.NEW, Progress.DRAFTED, Progress.EDITING])
    page = store.worklist.get_page(query, store.worklist.get_index(query, study_id) // 50 * 50)
    return page, [store.worklist.find_neighbor(query, study_id, backwards=way) for way in (False, True)]


def search_worklist(store: Store, study_id: str, _: int) -> object:
    return store.worklist.get_page(WorklistQuery("reader-a", text="testcase 7"))


def open_study(store: Store, study_id: str, _: int) -> object:
    """With its full-size film decoded, and its run's events."""
    study = store.studies.open(study_id, "reader-a")
    events = [store.runs.get_events(run.id, "reader-a") for run in store.runs.list_for_study(study_id, "reader-a")]
    work = store.reviews.list_revisions(study_id, "reader-a"), store.edits.get(study_id, "reader-a")
    return read_radiograph(store.studies.read(study.film)), events, work


def compute_all_results(store: Store, study_id: str, _: int) -> object:
    return compute_review_results(store), compute_experiment_results(store, store.experiments.get("default"))


def export_csv(store: Store, study_id: str, _: int) -> None:
    write_export(store, ExportFormat.CSV, io.BytesIO(), "admin")


def delete_study(store: Store, study_id: str, _: int) -> None:
    store.studies.delete(store.worklist.get_page(WorklistQuery("admin"), limit=1).items[0].study.id, "admin")


def _create_store(directory: Path, size: int) -> tuple[Store, str]:
    """Each study has a run, and half a review; a fifth have a blinded run and two answers. The last is a real film."""
    with closing(Store(directory)) as store:
        for number in range(_SEED_STUDY_COUNT):
            header = Header(patient_name=f"Testcase^{number}", patient_id=f"ID{number:06}")
            film = Radiograph(np.zeros((1, 1), np.uint16), (0, 1), header)
            study = store.studies.add(b"", f"{number}.dcm", film, None, "admin")
            run = store.runs.save(study.film.id, _create_events(), "reader-a")
            if number % 2:
                report: dict[str, Any] = {"findings": " ".join(run.drafts[0].report.findings), "impression": "Edited."}
                store.reviews.save(run.id, "reader-a", draft=0, seconds=30, based_on=0, **report)
            if number % 5 == 0:
                store.runs.save(study.film.id, _create_events(), "reader-a", blinded=True, picks=dict.fromkeys(Rule, 0))
                for reader in ("reader-a", "reader-b"):
                    store.annotations.save(study.id, reader, Answer(tuple(range(8))), based_on=0)
    _replicate_rows(directory / "sdr.sqlite", size // _SEED_STUDY_COUNT)
    store, data = Store(directory), sample_film().read_bytes()
    study = store.studies.add(data, "sample.dcm", read_radiograph(data), None, "admin")
    store.runs.save(study.film.id, _create_events(), "reader-a")
    return store, study.id


def _replicate_rows(database: Path, times: int) -> None:
    """Copy every row under new ids, which takes seconds where saving each study would take minutes."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("PRAGMA journal_mode=OFF")
        connection.execute("CREATE TEMP TABLE copies (tag)")
        connection.executemany("INSERT INTO copies VALUES (?)", [(f"{n:08x}",) for n in range(1, times)])
        for table in metadata.sorted_tables:
            if table.name == "experiments":
                continue
            names = [column.name for column in table.columns if column.name != "number" or not column.primary_key]
            values = [f"tag || substr({name}, 9)" if name in _ID_COLUMNS else name for name in names]
            connection.execute(
                f"INSERT INTO {table.name} ({', '.join(names)}) SELECT {', '.join(values)} FROM copies, {table.name}"
            )


def _create_events() -> list[Event]:
    """A run of the usual size: eight drafts of six sentences and 54 tokens."""
    events: list[Event] = [Started(ModelInfo("benchmark"), "benchmark", Settings())]
    for draft in range(8):
        for sentence in range(6):
            text = f"Sentence {sentence} of draft {draft} says what it sees."
            events += [Text(draft, " word", 9 * sentence + n + 1, 9 * sentence + n) for n in range(9)]
            section = Section.FINDINGS if sentence < 5 else Section.IMPRESSION
            events.append(Matched(draft, section, text, Match(text, "r1", 0.0), 0.0, 9 * sentence + 9))
        events.append(Finished(draft, DraftStatus.COMPLETE, 54))
    return [*events, Selected(0, (0.1,) * 8, (), (), (), 0)]

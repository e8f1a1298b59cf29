"""Each `data_directory_*` was written by the release of that schema revision, as was its `expected_export.jsonl`."""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, select

from sdr_app.exports.files import write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.store.answers import Answer
from sdr_app.store.postgresql import create_postgresql_engine
from sdr_app.store.serialization import HEADER_KEYS
from sdr_app.store.store import Store
from sdr_core.drafting.run import Run
from sdr_core.imaging.loading import read_radiograph
from sdr_core.imaging.radiograph import Header
from tests.app.store.samples import EFFUSION, add_review


def dump_rows(engine, metadata):
    with engine.connect() as connection:
        return {
            table.name: [row._asdict() for row in connection.execute(select(table).order_by(*table.primary_key))]
            for table in metadata.sorted_tables
            if table.name != "alembic_version"
        }


def reflect_tables(engine):
    metadata = MetaData()
    metadata.reflect(engine)
    return metadata


def copy_to_postgresql(source, target, revision):
    metadata = reflect_tables(source)
    rows = dump_rows(source, metadata)
    with target.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "sdr_app.store:migrations")
        command.upgrade(config, revision)
        for table in reflect_tables(connection).sorted_tables:
            for row in rows.get(table.name, []):
                # PostgreSQL advances a sequence only for the rows that it numbers.
                connection.execute(table.insert().values({key: row[key] for key in row if key != "number"}))


@pytest.fixture(params=["0001", "0002"])
def fixture_directory(request):
    return Path(__file__).with_name(f"data_directory_{request.param}")


@pytest.fixture
def old_engine(fixture_directory, data_dir, database_url):
    """Restores the data directory, and yields an engine on its database before migration."""
    shutil.copytree(fixture_directory / "films", data_dir / "films")
    with closing(sqlite3.connect(data_dir / "sdr.sqlite")) as connection:
        connection.executescript((fixture_directory / "sdr.sql").read_text())
    engine = sqlite_engine = create_engine(f"sqlite:///{data_dir}/sdr.sqlite")
    if database_url:
        engine = create_postgresql_engine(database_url)
        copy_to_postgresql(sqlite_engine, engine, fixture_directory.name[-4:])
        sqlite_engine.dispose()
    yield engine
    engine.dispose()


def is_subset(expected, actual):
    """Whether `actual` equals `expected`, except for added keys."""
    if isinstance(expected, dict):
        return all(is_subset(value, actual[key]) for key, value in expected.items())
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(is_subset, expected, actual, strict=True))
    return expected == actual


def test_a_released_data_directory_opens_whole(old_engine, fixture_directory, data_dir, database_url):
    old_tables = reflect_tables(old_engine)
    # Revision 0004 changes these tables, so their contents are checked through the store.
    has_reading_times = "reading_times" in old_tables
    for name in ("annotations", "showings", "edits", "reading_times"):
        if name in old_tables:
            old_tables.remove(old_tables.tables[name])
    expected_rows = dump_rows(old_engine, old_tables)
    with closing(Store(data_dir, database_url)) as store:
        assert dump_rows(old_engine, old_tables) == expected_rows

        write_export(store, ExportFormat.JSONL, exported := io.BytesIO(), "admin")
        expected = list(map(json.loads, (fixture_directory / "expected_export.jsonl").read_text().splitlines()))
        assert is_subset(expected, list(map(json.loads, exported.getvalue().splitlines())))

        dicom, picture = store.readings.iterate_records(earlier_revisions=True)
        study = dicom.study
        assert ([film.header.view for film in study.films], study.film.header.view) == (["LL", "PA"], "PA")
        assert (study.film.header.pixel_spacing, picture.study.film.overridden_by) == ((0.2, 0.2), "admin")
        for film in (*study.films, picture.study.film):
            data = store.studies.read(film)
            assert store.studies.import_film(data, "copy", read_radiograph(data), None, "admin").outcome == "duplicate"

        run = dicom.get_run(dicom.reviews[0])
        replayed = Run.of(store.runs.get_events(run.id, "reader-a"))
        assert (replayed.winner.report, replayed.drafts[2].pruned.reason) == (EFFUSION, "trailing")
        assert (run.not_assessed, run.film_id) == (("pneumothorax",), dicom.reviews[0].film_id)
        assert [failed.error for failed in picture.runs.values()] == ["The endpoint is down."]
        assert [(item.reader, item.revision) for item in dicom.annotations] == [
            ("admin", 1),
            ("reader-a", 1),
            ("reader-a", 2),
        ]
        assert store.edits.get(study.id, "reader-b").content["findings"] == "Half typed"
        default = store.experiments.get("default")
        assert [entry.state for entry in store.annotations.get_queue(default, "reader-a")] == ["done", "new"]
        task = store.annotations.get_task(study.id, "reader-a")
        assert (task.options[task.saved.preferred[0]], task.revision) == (EFFUSION, 2)
        assert store.annotations.get_task(study.id, "reader-b").edit.content == {"comment": "Half answered"}
        saved = store.annotations.save(study.id, "reader-b", Answer((1, None, None)), based_on=0)
        assert saved.answer.seconds == (7 if has_reading_times else 0)
        assert store.users.sign_in("reader-a", "long enough")
        assert store.audit.list_entries()[0].action == "added user"

        assert add_review(store, run, "reader-b", seconds=2).seconds == 42
        store.reviews.withdraw(study.id, "reader-a", revision=2)
        assert [review.reader for review in next(store.readings.iterate_records()).reviews] == ["reader-b"]
        for record in (dicom, picture):
            store.studies.delete(record.study.id, "admin")
    assert {name for name, rows in dump_rows(old_engine, old_tables).items() if rows} == {"audit", "sessions", "users"}


def test_every_header_field_is_stored():
    assert set(HEADER_KEYS) == {field.name for field in fields(Header)}

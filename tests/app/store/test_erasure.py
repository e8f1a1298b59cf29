import os
import resource
import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import Connection

from sdr_app.store.errors import NotFoundError
from sdr_app.store.store import Store
from sdr_core.errors import ResourceError, SdrError
from tests.app.store.samples import add_film, add_run

NAME = "Zqerased^Patient"

sqlite_only = pytest.mark.parametrize("database_url", [None])


def find_files_with_name(data_dir):
    return [path.name for path in data_dir.rglob("*") if path.is_file() and b"Zqerased" in path.read_bytes()]


def add_patient(store):
    return add_film(store, data=NAME.encode(), patient_name=NAME)


def wait_until(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert condition()


@contextmanager
def limit_file_size(size):
    """Writes beyond `size` bytes into any file fail, as they do on a full disk."""
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@contextmanager
def open_snapshot(data_dir):
    with closing(sqlite3.connect(data_dir / "sdr.sqlite", isolation_level=None)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT count(*) FROM films").fetchall()
        yield


def test_a_delete_whose_commit_fails_leaves_the_study_unchanged(store, data_dir, monkeypatch):
    def fail_commit(_):
        raise ResourceError("The database's disk is full.")

    study = add_patient(store)
    with monkeypatch.context() as patch, pytest.raises(ResourceError):
        patch.setattr(Connection, "commit", fail_commit)
        store.studies.delete(study.id, "admin")
    assert store.studies.read(store.studies.get(study.id).film) == NAME.encode()
    store.studies.delete(study.id, "admin")
    assert list((data_dir / "films").iterdir()) == []


@sqlite_only
def test_a_delete_with_no_space_to_commit_leaves_the_study_unchanged(store, data_dir):
    study = add_patient(store)
    with limit_file_size((data_dir / "sdr.sqlite-wal").stat().st_size), pytest.raises(SdrError):
        store.studies.delete(study.id, "admin")
    assert store.studies.read(store.studies.get(study.id).film) == NAME.encode()


@sqlite_only
def test_a_delete_with_no_space_to_vacuum_succeeds_and_is_finished_later(data_dir, database_url):
    with closing(Store(data_dir)) as store:
        study, other = add_patient(store), add_film(store, "other.png")
        for reader in range(10):
            store.edits.save(other.id, str(reader), {"text": "x" * 100_000}, 0)
    with closing(Store(data_dir)) as store:
        with limit_file_size(500_000):
            store.studies.delete(study.id, "admin")
            with pytest.raises(NotFoundError):
                store.studies.get(study.id)
            assert not (data_dir / "films" / study.film.id).exists()
        wait_until(lambda: [path.name for path in (data_dir / "films").iterdir()] == [other.film.id])
        assert find_files_with_name(data_dir) == []


@sqlite_only
def test_the_log_is_erased_as_soon_as_an_open_snapshot_ends(store, data_dir):
    study, other = add_patient(store), add_film(store, "other.png")
    with open_snapshot(data_dir):
        store.studies.delete(study.id, "admin")
        assert add_run(store, other).study_id == other.id
    wait_until(lambda: [path.name for path in (data_dir / "films").iterdir()] == [other.film.id])
    assert find_files_with_name(data_dir) == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@sqlite_only
def test_a_delete_that_is_killed_after_its_commit_is_finished_at_the_next_start(data_dir, database_url):
    with closing(Store(data_dir)) as store:
        study = add_patient(store)
    if (child := os.fork()) == 0:
        try:
            store, commit = Store(data_dir), Connection.commit
            Connection.commit = lambda connection: (commit(connection), os._exit(0))
            store.studies.delete(study.id, "admin")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    with closing(Store(data_dir)):
        assert find_files_with_name(data_dir) == []

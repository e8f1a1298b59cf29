"""The store: one database, and the data directory that holds the film files."""

import os
from pathlib import Path

from sdr_app.store.annotations import Annotations
from sdr_app.store.audit import Audit
from sdr_app.store.database import Database
from sdr_app.store.edits import Edits
from sdr_app.store.experiments import Experiments
from sdr_app.store.macros import Macros
from sdr_app.store.readings import StudyRecords
from sdr_app.store.reviews import Reviews
from sdr_app.store.runs import Runs
from sdr_app.store.screenings import Screenings
from sdr_app.store.studies import Studies
from sdr_app.store.users import Users
from sdr_app.store.worklist import Worklist
from sdr_core.errors import InputError


class Store:
    """Safe to share between threads and processes. A write is durable once its call returns."""

    def __init__(self, data_dir: Path, database_url: str | None = None, *, create: bool = True) -> None:
        """With `create=False`, a store that does not exist is an `InputError`, and nothing is created."""
        film_directory, sqlite_path = data_dir / "films", data_dir / "sdr.sqlite"
        sqlite_paths = [] if database_url else [data_dir, sqlite_path]
        try:
            _check_writable([*sqlite_paths, film_directory] if create else sqlite_paths)
            if not (create or database_url or sqlite_path.is_file()):
                raise InputError(f"The data directory {data_dir} holds no SDR database; check --data-dir.")
            if create:
                _create_directories(data_dir, film_directory)
                if not database_url and not sqlite_path.exists():
                    sqlite_path.touch(mode=0o600)
        except OSError as error:
            raise InputError(f"The data directory {data_dir} cannot be used: {error.strerror}.") from None
        self._database = database = Database(database_url or sqlite_path, create=create)
        self.studies = Studies(database, film_directory)
        self.worklist = Worklist(database)
        self.runs = Runs(database)
        self.edits = Edits(database)
        self.reviews = Reviews(database)
        self.macros = Macros(database)
        self.screenings = Screenings(database)
        self.experiments = Experiments(database, self.studies.files)
        self.annotations = Annotations(database)
        self.readings = StudyRecords(database)
        self.users = Users(database)
        self.audit = Audit(database)

    def close(self) -> None:
        self.studies.close()
        self._database.close()


def _check_writable(paths: list[Path]) -> None:
    """SQLite writes its log beside its file, so even a query needs a writable directory."""
    for path in paths:
        if path.exists() and not os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
            raise InputError(f"The data directory cannot be used: {path} is read-only for this user.")


def _create_directories(data_dir: Path, film_directory: Path) -> None:
    data_dir.mkdir(parents=True, exist_ok=True)
    # A non-empty directory, such as a home directory, keeps its mode. The store's entries in it are private.
    if not any(data_dir.iterdir()):
        data_dir.chmod(0o700)
    film_directory.mkdir(mode=0o700, exist_ok=True)

"""Creation, generation state and deletion of experiments. A protocol is immutable."""

import re
import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, exists, func, select

from sdr_app.store.audit import Action, insert_audit_entry
from sdr_app.store.database import Database, Repository
from sdr_app.store.errors import NotFoundError
from sdr_app.store.files import FilmFiles
from sdr_app.store.items import Experiment, Item, load_experiments, load_items
from sdr_app.store.protocols import DEFAULT_EXPERIMENT, Protocol
from sdr_app.store.schema.experiments import answers, arm_outputs, assignments, experiments, items
from sdr_app.store.schema.studies import films, studies
from sdr_app.store.serialization import serialize_protocol, serialize_report
from sdr_app.store.studies import StoredFilm, compute_digest, find_film, insert_film
from sdr_core.errors import InputError
from sdr_core.reports.report import Report


@dataclass(frozen=True)
class NewFilm:
    film: StoredFilm
    """With a new random `id` and an empty `study_id`."""
    key: str
    read: Callable[[], bytes]


@dataclass(frozen=True)
class NewItem:
    frontal: NewFilm | str
    """A film to import, or the id of a stored film."""
    lateral: NewFilm | None = None
    source_id: str | None = None
    reference: Report | None = None
    reports: Mapping[int, Sequence[Report]] = field(default_factory=dict)
    """By arm index, for the arms that need no generation."""
    readers: Sequence[str] = ()


@dataclass(frozen=True)
class Failure:
    """The study is named by its worklist number, since a manifest id may identify the patient."""

    study_number: int
    arm: str
    error: str


@dataclass(frozen=True)
class GenerationState:
    study_count: int
    ready_count: int
    """The studies that have drafts of every arm."""
    failures: tuple[Failure, ...]


class Experiments(Repository):
    def __init__(self, database: Database, files: FilmFiles) -> None:
        super().__init__(database)
        self._files = files

    def list_all(self) -> list[Experiment]:
        """Oldest first, so the default experiment is the first."""
        with self._database.begin_read() as connection:
            return load_experiments(connection)

    def get(self, name: str) -> Experiment:
        known = self.list_all()
        for experiment in known:
            if experiment.name.casefold() == name.casefold():
                return experiment
        raise NotFoundError(f"There is no experiment named {name}; there are: {', '.join(e.name for e in known)}.")

    def validate_name(self, name: str) -> None:
        with self._database.begin_read() as connection:
            _validate_name(connection, name)

    def create(self, name: str, protocol: Protocol, new_items: Sequence[NewItem], actor: str) -> Experiment:
        """Import the films and insert the experiment in one transaction. If it raises, nothing is stored."""
        protocol.validate()
        experiment_id = secrets.token_hex(16)
        new_films = {
            film.film.id: film
            for item in new_items
            for film in (item.frontal, item.lateral)
            if isinstance(film, NewFilm)
        }
        with ExitStack() as stack:
            for film_id, film in new_films.items():
                stack.enter_context(self._files.add_provisionally(film_id, film.read()))
            connection = stack.enter_context(self._database.begin_write())
            _validate_name(connection, name)
            row = {"id": experiment_id, "name": name, "protocol": serialize_protocol(protocol)}
            connection.execute(experiments.insert().values(row))
            _insert_items(connection, experiment_id, len(protocol.arms), new_items, actor)
            insert_audit_entry(connection, actor, Action.CREATED_EXPERIMENT, name)
        return self.get(name)

    def delete(self, name: str, actor: str) -> None:
        """Delete an experiment that has no answers. Its studies stay in the worklist."""
        experiment = self.get(name)
        if experiment.id == DEFAULT_EXPERIMENT:
            raise InputError("The default experiment cannot be deleted.")
        with self._database.begin_write() as connection:
            if connection.scalar(select(answers.c.reader).join(items).filter_by(experiment_id=experiment.id).limit(1)):
                raise InputError(f"The experiment {name} has answers, so it cannot be changed or deleted.")
            connection.execute(experiments.delete().filter_by(id=experiment.id))
            insert_audit_entry(connection, actor, Action.DELETED_EXPERIMENT, experiment.name)

    def list_pending_items(self, experiment: Experiment, arm_indices: Collection[int]) -> list[Item]:
        """The items that lack drafts of any of these arms, including those that failed."""
        is_complete = arm_outputs.c.item_id == items.c.id, arm_outputs.c.error.is_(None)
        done_count = select(func.count()).where(*is_complete, arm_outputs.c.arm.in_(arm_indices))
        is_pending = done_count.correlate(items).scalar_subquery() < len(arm_indices)
        with self._database.begin_read() as connection:
            ids = set(connection.scalars(select(items.c.id).filter_by(experiment_id=experiment.id).where(is_pending)))
            candidates = load_items(connection, items.c.experiment_id == experiment.id, ~items.c.ready)
        return [item for item in candidates if item.id in ids]

    def save_outputs(self, item: Item, reports: Mapping[int, Sequence[Report]], error: str | None = None) -> None:
        """Store drafts by arm index, or those arms' `error`. Existing drafts stay, and a deleted item is ignored."""
        with self._database.begin_write() as connection:
            if not connection.scalar(select(exists().where(items.c.id == item.id))):
                return
            failed = arm_outputs.delete().filter_by(item_id=item.id).where(arm_outputs.c.error.is_not(None))
            connection.execute(failed.where(arm_outputs.c.arm.in_(reports)))
            errors = dict(
                connection.execute(select(arm_outputs.c.arm, arm_outputs.c.error).filter_by(item_id=item.id)).all()
            )
            for arm in reports.keys() - errors.keys():
                connection.execute(arm_outputs.insert().values(_build_output_row(item.id, arm, reports[arm], error)))
                errors[arm] = error
            ready = list(errors.values()).count(None) == len(item.experiment.protocol.arms)
            connection.execute(items.update().filter_by(id=item.id).values(ready=ready))

    def save_measures(self, measures: Mapping[str, Sequence[Mapping[str, float]]]) -> None:
        """Store `Item.measures` by item id."""
        with self._database.begin_write() as connection:
            for item_id, values in measures.items():
                connection.execute(items.update().filter_by(id=item_id).values(measures=values))

    def get_generation_state(self, experiment: Experiment) -> GenerationState:
        in_experiment = items.c.experiment_id == experiment.id
        counts = select(func.count(), func.count().filter(items.c.ready)).where(in_experiment)
        failed = select(studies.c.number, arm_outputs.c.arm, arm_outputs.c.error).select_from(
            items.join(arm_outputs).join(studies)
        )
        failed = failed.where(in_experiment, arm_outputs.c.error.is_not(None))
        with self._database.begin_read() as connection:
            failures = tuple(
                Failure(row.number, experiment.protocol.arms[row.arm].name, row.error)
                for row in connection.execute(failed.order_by(items.c.number, arm_outputs.c.arm))
            )
            study_count, ready_count = connection.execute(counts).one()
        return GenerationState(study_count, ready_count, failures)


def _validate_name(connection: Connection, name: str) -> None:
    if not re.fullmatch(r"\w(?:[\w .-]{0,62}\w)?", name):
        raise InputError("An experiment name has 1 to 64 letters or digits, with spaces or . - _ between them.")
    if name.casefold() in {known.casefold() for known in connection.scalars(select(experiments.c.name))}:
        raise InputError(f"An experiment named {name} exists, and its protocol cannot change; choose another name.")


def _insert_items(
    connection: Connection, experiment_id: str, arm_count: int, new_items: Sequence[NewItem], actor: str
) -> None:
    item_rows, output_rows, assignment_rows = [], [], []
    for number, item in enumerate(new_items, start=1):
        item_id = secrets.token_hex(16)
        film = _import_films(connection, item, actor)
        item_rows.append(
            {
                "id": item_id,
                "experiment_id": experiment_id,
                "study_id": film.study_id,
                "film_id": film.id,
                "number": number,
                "ready": len(item.reports) == arm_count,
                "source_id": item.source_id,
                "reference": item.reference and serialize_report(item.reference),
            }
        )
        output_rows += [_build_output_row(item_id, arm, reports, None) for arm, reports in item.reports.items()]
        assignment_rows += [{"item_id": item_id, "reader": reader} for reader in item.readers]
    for table, rows in ((items, item_rows), (arm_outputs, output_rows), (assignments, assignment_rows)):
        if rows:
            connection.execute(table.insert(), rows)


def _import_films(connection: Connection, item: NewItem, actor: str) -> StoredFilm:
    """Return the frontal film. A film that is already stored is reused."""
    if isinstance(item.frontal, str):
        return find_film(connection, item.frontal)
    if stored := connection.execute(select(films.c.id, films.c.study_id).filter_by(key=item.frontal.key)).first():
        frontal = replace(item.frontal.film, id=stored.id, study_id=stored.study_id)
    else:
        frontal = replace(item.frontal.film, study_id=insert_film(connection, item.frontal.film, item.frontal.key))
        insert_audit_entry(connection, actor, Action.IMPORTED, frontal.study_id)
    if item.lateral:
        # Film keys are unique, so a lateral that another study holds is stored again under a second key.
        for key in (item.lateral.key, compute_digest((frontal.study_id, item.lateral.key))):
            owner_id = connection.scalar(select(films.c.study_id).filter_by(key=key))
            if owner_id is None:
                insert_film(connection, replace(item.lateral.film, study_id=frontal.study_id), key)
            if owner_id in (None, frontal.study_id):
                break
    return frontal


def _build_output_row(item_id: str, arm: int, reports: Sequence[Report], error: str | None) -> dict[str, object]:
    return {"item_id": item_id, "arm": arm, "reports": list(map(serialize_report, reports)), "error": error}

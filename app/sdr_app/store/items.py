"""An item is one study of one experiment, with the drafts that readers compare."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from sdr_app.store.protocols import ArmKind, Protocol
from sdr_app.store.runs import StoredRun, load_run
from sdr_app.store.schema.experiments import arm_outputs, experiments, items
from sdr_app.store.schema.runs import runs
from sdr_app.store.serialization import deserialize_protocol, deserialize_report
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.report import Report


@dataclass(frozen=True)
class Experiment:
    id: str
    name: str
    protocol: Protocol
    created: datetime


@dataclass(frozen=True)
class ArmDraft:
    arm: str
    report: Report
    selected: bool
    """Whether a model arm's rule selected this draft."""
    status: DraftStatus | None = DraftStatus.COMPLETE


@dataclass(frozen=True)
class Item:
    id: str
    """Random. In the default experiment it equals `study_id`."""
    experiment: Experiment
    study_id: str
    film_id: str
    number: int
    source_id: str | None
    """The manifest's `study_id`."""
    reference: Report | None
    drafts: tuple[ArmDraft, ...]
    """In the order of the arms. Only a ready item has those of every arm."""
    run: StoredRun | None
    """The source of `drafts` in the default experiment."""
    measures: Sequence[Mapping[str, float]] | None
    """For each draft, the automatic measures against `reference`, once they are computed."""

    def is_reference(self, draft: ArmDraft) -> bool:
        return any(arm.name == draft.arm and arm.kind is ArmKind.REFERENCE for arm in self.experiment.protocol.arms)


def load_experiments(connection: Connection, *conditions: ColumnElement[bool]) -> list[Experiment]:
    rows = connection.execute(select(experiments).where(*conditions).order_by(experiments.c.created))
    return [Experiment(row.id, row.name, deserialize_protocol(row.protocol), row.created) for row in rows]


def load_items(connection: Connection, *conditions: ColumnElement[bool]) -> list[Item]:
    owners = select(items.c.experiment_id).where(*conditions)
    experiments_by_id = {owner.id: owner for owner in load_experiments(connection, experiments.c.id.in_(owners))}
    run_query = select(runs).join(items, items.c.run_id == runs.c.id).where(*conditions)
    runs_by_id = {row.id: load_run(row) for row in connection.execute(run_query)}
    drafts: dict[str, list[ArmDraft]] = defaultdict(list)
    output_query = select(arm_outputs, items.c.experiment_id).join(items).where(*conditions)
    for output in connection.execute(output_query.order_by(arm_outputs.c.arm)):
        arm = experiments_by_id[output.experiment_id].protocol.arms[output.arm]
        drafts[output.item_id] += [
            ArmDraft(arm.name, deserialize_report(report), selected=index == 0 and arm.source is not None)
            for index, report in enumerate(output.reports)
        ]
    return [
        Item(
            id=row.id,
            experiment=experiments_by_id[row.experiment_id],
            study_id=row.study_id,
            film_id=row.film_id,
            number=row.number,
            source_id=row.source_id,
            reference=row.reference and deserialize_report(row.reference),
            drafts=list_run_drafts(runs_by_id[row.run_id]) if row.run_id else tuple(drafts[row.id]),
            run=runs_by_id.get(row.run_id),
            measures=row.measures,
        )
        for row in connection.execute(select(items).where(*conditions).order_by(items.c.number))
    ]


def list_run_drafts(run: StoredRun) -> tuple[ArmDraft, ...]:
    """A run's drafts, as one arm that has the model's name."""
    arm = run.started.model.name
    return tuple(
        ArmDraft(arm, draft.report, index == run.winner, draft.status) for index, draft in enumerate(run.drafts)
    )

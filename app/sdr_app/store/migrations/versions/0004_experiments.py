"""Reader experiments. Existing blinded runs, option orders, answers and autosaves join the default experiment."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_DEFAULT_PROTOCOL: dict[str, Any] = {
    "arms": [],
    "readers": [],
    "readers_per_study": None,
    "drafts_per_arm": 8,
    "k": 8,
    "seed": 0,
    "corpus": None,
    "merge_paraphrases": False,
    "show_reference": False,
    "reveal_selection": True,
}
_EDIT_KEYS = {"ranks": "ranks", "none_acceptable": "none_acceptable", "mistakes": "error_marks", "comment": "comment"}


def upgrade() -> None:
    assignments = _create_tables()
    # Readers are shown a study's first blinded run that finished. A default item has its study's id.
    op.execute(
        """INSERT INTO experiment_items (id, experiment_id, study_id, film_id, run_id, number, ready)
        SELECT studies.id, 'default', studies.id, runs.film_id, runs.id, studies.number, true
        FROM studies JOIN runs ON runs.id = (
            SELECT id FROM runs AS candidate WHERE study_id = studies.id AND blinded AND winner IS NOT NULL
            ORDER BY NOT EXISTS (SELECT 1 FROM showings WHERE run_id = candidate.id), created LIMIT 1
        )"""
    )
    op.execute(
        """INSERT INTO assignments (item_id, reader, options, edit_version, unsaved_seconds)
        SELECT item.id, showings.reader, showings.options, 0, COALESCE(times.seconds, 0)
        FROM showings JOIN experiment_items AS item ON item.run_id = showings.run_id
        LEFT JOIN reading_times AS times
        ON times.study_id = item.id AND times.reader = showings.reader AND times.blinded"""
    )
    op.execute("INSERT INTO answers SELECT study_id, reader, revision, answer, created FROM annotations")
    edits = sa.Table("edits", sa.MetaData(), autoload_with=op.get_bind())
    for edit in op.get_bind().execute(edits.select().where(edits.c.blinded)).all():
        content = {new: edit.content[old] for old, new in _EDIT_KEYS.items() if old in edit.content}
        statement = assignments.update().filter_by(item_id=edit.study_id, reader=edit.reader)
        op.get_bind().execute(statement.values(edit=content, edit_version=edit.version))
    for name in ("edits", "reading_times"):
        op.execute(f"DELETE FROM {name} WHERE blinded")
        # On SQLite this copies the table. No foreign key refers to it, so dropping the original cascades nowhere.
        with op.batch_alter_table(name) as batch:
            batch.drop_constraint(f"pk_{name}", type_="primary")
            batch.drop_column("blinded")
            batch.create_primary_key(f"pk_{name}", ["study_id", "reader"])
    op.drop_table("annotations")
    op.drop_table("showings")


def _create_tables() -> sa.Table:
    """Return the table `assignments`."""
    experiments = _create_table(
        "experiments",
        ["id"],
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("protocol", sa.JSON(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.UniqueConstraint("name", name="uq_experiments_name"),
    )
    default = {"id": "default", "name": "default", "protocol": _DEFAULT_PROTOCOL}
    op.bulk_insert(experiments, [default | {"created": datetime.now(UTC).replace(tzinfo=None)}])
    owners = {"experiment_id": "experiments", "study_id": "studies", "film_id": "films", "run_id": "runs"}
    _create_table(
        "experiment_items",
        ["id"],
        sa.Column("id", sa.Text(), nullable=False),
        *(_create_foreign_key("experiment_items", name, target, name == "run_id") for name, target in owners.items()),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("ready", sa.Boolean(), nullable=False),
        sa.Column("source_id", sa.Text()),
        sa.Column("reference", sa.JSON()),
        sa.Column("measures", sa.JSON()),
    )
    for name in owners:
        op.create_index(f"ix_experiment_items_{name}", "experiment_items", [name])
    _create_table(
        "arm_outputs",
        ["item_id", "arm"],
        _create_foreign_key("arm_outputs", "item_id", "experiment_items"),
        sa.Column("arm", sa.Integer(), nullable=False),
        sa.Column("reports", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text()),
    )
    _create_table(
        "answers",
        ["item_id", "reader", "revision"],
        _create_foreign_key("answers", "item_id", "experiment_items"),
        sa.Column("reader", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("answer", sa.JSON(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
    )
    return _create_table(
        "assignments",
        ["item_id", "reader"],
        _create_foreign_key("assignments", "item_id", "experiment_items"),
        sa.Column("reader", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON()),
        sa.Column("edit", sa.JSON()),
        sa.Column("edit_version", sa.Integer(), nullable=False),
        sa.Column("unsaved_seconds", sa.Float(), nullable=False),
    )


def _create_table(name: str, primary_key: list[str], *elements: Any) -> sa.Table:
    return op.create_table(name, *elements, sa.PrimaryKeyConstraint(*primary_key, name=f"pk_{name}"))


def _create_foreign_key(table: str, column: str, target: str, nullable: bool = False) -> sa.Column[str]:
    key = sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{column}", ondelete="CASCADE")
    return sa.Column(column, sa.Text(), key, nullable=nullable)

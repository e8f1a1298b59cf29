"""Reviews that are withdrawn or have no run, unsaved reading time, and each run's unassessed findings."""

import json
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _upgrade_runs()
    _upgrade_reviews()
    _create_reading_times()


def _upgrade_runs() -> None:
    op.add_column("runs", sa.Column("not_assessed", sa.JSON(), nullable=True))
    runs = sa.table("runs", sa.column("id"), sa.column("not_assessed", sa.JSON()))
    connection = op.get_bind()
    for run_id, compressed in connection.execute(sa.text("SELECT run_id, events FROM run_events ORDER BY number")):
        for event in json.loads(zlib.decompress(compressed)):
            if event["kind"] == "selected":
                connection.execute(runs.update().filter_by(id=run_id).values(not_assessed=event["not_assessed"]))


def _upgrade_reviews() -> None:
    op.add_column("reviews", sa.Column("withdrawn", sa.DateTime(), nullable=True))
    op.add_column("reviews", sa.Column("film_id", sa.Text(), nullable=True))
    op.execute("UPDATE reviews SET film_id = (SELECT film_id FROM runs WHERE runs.id = reviews.run_id)")
    # On SQLite this copies the table. No foreign key refers to `reviews`, so dropping the original cascades nowhere.
    with op.batch_alter_table("reviews") as batch:
        batch.alter_column("run_id", existing_type=sa.Text(), nullable=True)
        batch.alter_column("draft", existing_type=sa.Integer(), nullable=True)
        batch.alter_column("film_id", existing_type=sa.Text(), nullable=False)
        batch.create_foreign_key(op.f("fk_reviews_film_id"), "films", ["film_id"], ["id"], ondelete="CASCADE")
        batch.create_index(op.f("ix_reviews_film_id"), ["film_id"])


def _create_reading_times() -> None:
    reading_times = op.create_table(
        "reading_times",
        sa.Column("study_id", sa.Text(), nullable=False),
        sa.Column("reader", sa.Text(), nullable=False),
        sa.Column("blinded", sa.Boolean(), nullable=False),
        sa.Column("seconds", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_reading_times_study_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study_id", "reader", "blinded", name=op.f("pk_reading_times")),
    )
    # Revision 0001 kept the unsaved time in the working edit's content.
    edits = sa.Table("edits", sa.MetaData(), autoload_with=op.get_bind())
    rows = [
        {"study_id": edit.study_id, "reader": edit.reader, "blinded": edit.blinded, "seconds": seconds}
        for edit in op.get_bind().execute(edits.select())
        if isinstance(seconds := edit.content.get("seconds"), int | float)
    ]
    op.bulk_insert(reading_times, rows)

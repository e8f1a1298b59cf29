"""A review's Indication, Technique, Comparison and overridden checks; macros; screening results; STAT orders."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("indication", "technique", "comparison"):
        op.add_column("reviews", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.add_column("reviews", sa.Column("overrides", sa.JSON(), nullable=False, server_default="[]"))
    # It stays NULL until the header is read from the film's file again, which a migration cannot reach.
    op.add_column("films", sa.Column("is_stat", sa.Boolean(), nullable=True))
    op.create_table(
        "macros",
        sa.Column("reader", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("reader", "name", name=op.f("pk_macros")),
    )
    op.create_table(
        "screenings",
        sa.Column("film_id", sa.Text(), nullable=False),
        sa.Column("screener_id", sa.Text(), nullable=False),
        sa.Column("findings", sa.Text(), nullable=False),
        sa.Column("is_critical", sa.Boolean(), nullable=False),
        sa.Column("score", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["film_id"], ["films.id"], name=op.f("fk_screenings_film_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("film_id", name=op.f("pk_screenings")),
    )

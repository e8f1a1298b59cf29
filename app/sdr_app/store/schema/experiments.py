"""Reader experiments: their items, each arm's drafts, assignments and blinded answers."""

from sqlalchemy import JSON, Boolean, Column, Float, Integer, Table

from sdr_app.store.schema.columns import CreatedColumn, RequiredColumn, SanitizedText, create_foreign_key, metadata

_NULLABLE_JSON = JSON(none_as_null=True)

experiments = Table(
    "experiments",
    metadata,
    RequiredColumn("id", SanitizedText, primary_key=True),
    RequiredColumn("name", SanitizedText, unique=True),
    RequiredColumn("protocol", JSON),
    CreatedColumn(),
)

items = Table(
    "experiment_items",
    metadata,
    RequiredColumn("id", SanitizedText, primary_key=True),
    create_foreign_key("experiment_id", "experiments.id", index=True),
    create_foreign_key("study_id", "studies.id", index=True),
    create_foreign_key("film_id", "films.id", index=True),
    create_foreign_key("run_id", "runs.id", index=True, nullable=True),
    RequiredColumn("number", Integer),
    RequiredColumn("ready", Boolean),
    Column("source_id", SanitizedText),
    Column("reference", _NULLABLE_JSON),
    Column("measures", _NULLABLE_JSON),
)

arm_outputs = Table(
    "arm_outputs",
    metadata,
    create_foreign_key("item_id", "experiment_items.id", primary_key=True),
    RequiredColumn("arm", Integer, primary_key=True),
    RequiredColumn("reports", JSON),
    Column("error", SanitizedText),
)

assignments = Table(
    "assignments",
    metadata,
    create_foreign_key("item_id", "experiment_items.id", primary_key=True),
    RequiredColumn("reader", SanitizedText, primary_key=True),
    Column("options", _NULLABLE_JSON),
    Column("edit", _NULLABLE_JSON),
    RequiredColumn("edit_version", Integer, default=0),
    RequiredColumn("unsaved_seconds", Float, default=0),
)

answers = Table(
    "answers",
    metadata,
    create_foreign_key("item_id", "experiment_items.id", primary_key=True),
    RequiredColumn("reader", SanitizedText, primary_key=True),
    RequiredColumn("revision", Integer, primary_key=True),
    RequiredColumn("answer", JSON),
    CreatedColumn(),
)

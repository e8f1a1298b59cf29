"""Drafting runs and their events."""

from sqlalchemy import JSON, Boolean, Column, Integer, Table

from sdr_app.store.schema.columns import (
    CompressedJson,
    CreatedColumn,
    RequiredColumn,
    SanitizedText,
    create_foreign_key,
    metadata,
)

runs = Table(
    "runs",
    metadata,
    RequiredColumn("id", SanitizedText, primary_key=True),
    create_foreign_key("study_id", "studies.id", index=True),
    create_foreign_key("film_id", "films.id", index=True),
    RequiredColumn("reader", SanitizedText),
    RequiredColumn("blinded", Boolean),
    Column("winner", Integer),
    Column("error", SanitizedText),
    CreatedColumn(),
    RequiredColumn("started", JSON),
    RequiredColumn("drafts", JSON),
    RequiredColumn("picks", JSON),
    Column("not_assessed", JSON),
)

run_events = Table(
    "run_events",
    metadata,
    RequiredColumn("number", Integer, primary_key=True),
    create_foreign_key("run_id", "runs.id", index=True),
    RequiredColumn("events", CompressedJson),
)

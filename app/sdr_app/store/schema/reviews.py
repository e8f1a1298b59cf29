"""Reviews, autosaved edits, unsaved reading time and macros."""

from sqlalchemy import JSON, Column, Float, Integer, Table

from sdr_app.store.schema.columns import (
    CreatedColumn,
    RequiredColumn,
    SanitizedText,
    UtcDateTime,
    create_foreign_key,
    metadata,
)

edits = Table(
    "edits",
    metadata,
    create_foreign_key("study_id", "studies.id", primary_key=True),
    RequiredColumn("reader", SanitizedText, primary_key=True),
    RequiredColumn("version", Integer),
    RequiredColumn("content", JSON),
)

reading_times = Table(
    "reading_times",
    metadata,
    create_foreign_key("study_id", "studies.id", primary_key=True),
    RequiredColumn("reader", SanitizedText, primary_key=True),
    RequiredColumn("seconds", Float),
)

reviews = Table(
    "reviews",
    metadata,
    create_foreign_key("study_id", "studies.id", primary_key=True),
    RequiredColumn("reader", SanitizedText, primary_key=True),
    RequiredColumn("revision", Integer, primary_key=True),
    create_foreign_key("film_id", "films.id", index=True),
    create_foreign_key("run_id", "runs.id", index=True, nullable=True),
    Column("draft", Integer),
    RequiredColumn("draft_text", SanitizedText),
    RequiredColumn("findings", SanitizedText),
    RequiredColumn("impression", SanitizedText),
    RequiredColumn("seconds", Float),
    CreatedColumn(),
    Column("withdrawn", UtcDateTime),
    RequiredColumn("indication", SanitizedText, server_default=""),
    RequiredColumn("technique", SanitizedText, server_default=""),
    RequiredColumn("comparison", SanitizedText, server_default=""),
    RequiredColumn("overrides", JSON, server_default="[]"),
)

macros = Table(
    "macros",
    metadata,
    RequiredColumn("reader", SanitizedText, primary_key=True),
    RequiredColumn("name", SanitizedText, primary_key=True),
    RequiredColumn("text", SanitizedText),
)

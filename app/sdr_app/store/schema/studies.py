"""Studies, their films, and each film's screening result."""

from sqlalchemy import JSON, Boolean, Column, Float, Integer, Table

from sdr_app.store.schema.columns import CreatedColumn, RequiredColumn, SanitizedText, create_foreign_key, metadata

studies = Table(
    "studies",
    metadata,
    RequiredColumn("number", Integer, primary_key=True),
    RequiredColumn("id", SanitizedText, unique=True),
    RequiredColumn("key", SanitizedText, unique=True),
    RequiredColumn("film_id", SanitizedText),
    CreatedColumn(),
    sqlite_autoincrement=True,
)

films = Table(
    "films",
    metadata,
    RequiredColumn("id", SanitizedText, primary_key=True),
    create_foreign_key("study_id", "studies.id", index=True),
    RequiredColumn("key", SanitizedText, unique=True),
    RequiredColumn("name", SanitizedText),
    RequiredColumn("header", JSON),
    RequiredColumn("notices", JSON),
    RequiredColumn("search", SanitizedText),
    Column("objection", SanitizedText),
    Column("overridden_by", SanitizedText),
    CreatedColumn(),
    # NULL while `header` is that of an earlier release, and has yet to be read from the file again.
    Column("is_stat", Boolean),
)

screenings = Table(
    "screenings",
    metadata,
    create_foreign_key("film_id", "films.id", primary_key=True),
    RequiredColumn("screener_id", SanitizedText),
    # The suspected findings, the most urgent first, with a space between them.
    RequiredColumn("findings", SanitizedText),
    RequiredColumn("is_critical", Boolean),
    RequiredColumn("score", Float),
)

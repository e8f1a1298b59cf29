"""Accounts, sessions and the audit log."""

from sqlalchemy import Boolean, Integer, Table

from sdr_app.store.schema.columns import CreatedColumn, RequiredColumn, SanitizedText, create_foreign_key, metadata

users = Table(
    "users",
    metadata,
    RequiredColumn("name", SanitizedText, primary_key=True),
    RequiredColumn("admin", Boolean),
    RequiredColumn("password_hash", SanitizedText),
    CreatedColumn(),
)

sessions = Table(
    "sessions",
    metadata,
    RequiredColumn("token_hash", SanitizedText, primary_key=True),
    create_foreign_key("name", "users.name"),
    CreatedColumn(),
)

audit = Table(
    "audit",
    metadata,
    RequiredColumn("number", Integer, primary_key=True),
    RequiredColumn("who", SanitizedText),
    RequiredColumn("action", SanitizedText),
    RequiredColumn("subject", SanitizedText),
    CreatedColumn(),
)

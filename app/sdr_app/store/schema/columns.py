"""The metadata, column types and column constructors that all tables share."""

import json
import zlib
from datetime import UTC, datetime
from functools import partial
from typing import Any

from sqlalchemy import Column, DateTime, Dialect, ForeignKey, LargeBinary, MetaData, Text, TypeDecorator

metadata = MetaData(
    naming_convention={"pk": "pk_%(table_name)s"}
    | {kind: f"{kind}_%(table_name)s_%(column_0_name)s" for kind in ("fk", "uq", "ix")}
)


class SanitizedText(TypeDecorator[str]):
    """Text without the characters that a database rejects: NUL and lone surrogates."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "").encode(errors="replace").decode()


class UtcDateTime(TypeDecorator[datetime]):
    """An aware datetime, stored as naive UTC because SQLite has no time zones."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class CompressedJson(TypeDecorator[Any]):
    """zlib-compressed JSON. Uncompressed events would be 90% of the file that each deletion rewrites."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> bytes:
        return zlib.compress(json.dumps(value).encode())

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return json.loads(zlib.decompress(value))


RequiredColumn = partial(Column, nullable=False)
CreatedColumn = partial(RequiredColumn, "created", UtcDateTime, default=lambda: datetime.now(UTC))


def create_foreign_key(name: str, target: str, **options: Any) -> Column[Any]:
    """A text column that references `target`. Deleting the target row deletes this row."""
    return RequiredColumn(name, SanitizedText, ForeignKey(target, ondelete="CASCADE"), **options)

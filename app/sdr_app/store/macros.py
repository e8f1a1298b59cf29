"""Each reader's text macros."""

from dataclasses import dataclass

from sqlalchemy import func, select

from sdr_app.store.database import Repository
from sdr_app.store.schema.reviews import macros
from sdr_core import limits
from sdr_core.errors import InputError


@dataclass(frozen=True)
class Macro:
    name: str
    text: str


class Macros(Repository):
    def list_for_reader(self, reader: str) -> list[Macro]:
        """In alphabetical order."""
        rows = self._database.fetch_rows(select(macros).filter_by(reader=reader))
        return sorted((Macro(row.name, row.text) for row in rows), key=lambda macro: macro.name.casefold())

    def save(self, reader: str, name: str, text: str) -> None:
        """Add a macro, or replace the text of the reader's macro with this `name`."""
        name = name.strip()
        for parameter, value, limit in (
            ("name", name, limits.MACRO_NAME_CHARACTERS),
            ("text", text, limits.MACRO_CHARACTERS),
        ):
            if not value.strip() or len(value) > limit:
                raise InputError(f"A macro's {parameter} must have 1 to {limit:,} characters, and must not be blank.")
        with self._database.begin_write() as connection:
            connection.execute(macros.delete().filter_by(reader=reader, name=name))
            count = connection.execute(select(func.count()).select_from(macros).filter_by(reader=reader)).scalar_one()
            if count >= limits.MACROS:
                raise InputError(f"You have reached the limit of {limits.MACROS} macros; delete one first.")
            connection.execute(macros.insert().values(reader=reader, name=name, text=text))

    def delete(self, reader: str, name: str) -> None:
        with self._database.begin_write() as connection:
            connection.execute(macros.delete().filter_by(reader=reader, name=name))

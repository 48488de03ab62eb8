"""What all tables share."""

import datetime as dt
from enum import StrEnum
from typing import Any, ClassVar

from pydantic import BaseModel
from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    Enum,
    MetaData,
    Table,
    TableClause,
    Text,
    TypeDecorator,
    column,
    table,
)
from sqlalchemy.orm import DeclarativeBase


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


class UtcDateTime(TypeDecorator[dt.datetime]):
    """Stored as UTC with no offset, because SQLite would drop an offset without converting."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: dt.datetime | None, dialect: Dialect) -> dt.datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:
            raise ValueError("A time needs its time zone.")
        return value.astimezone(dt.UTC).replace(tzinfo=None)

    def process_result_value(self, value: dt.datetime | None, dialect: Dialect) -> dt.datetime | None:
        return value and value.replace(tzinfo=dt.UTC)


class PostgresText(TypeDecorator[str]):
    """PostgreSQL cannot store NUL, which the first release let into SQLite. A noncharacter stands in."""

    impl = Text
    cache_ok = True
    STAND_IN = "\ufdd0"  # `without_controls` keeps it out of what comes in

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value.replace("\x00", self.STAND_IN) if isinstance(value, str) else value

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace(self.STAND_IN, "\x00")


class ModelJson(TypeDecorator[BaseModel]):
    """A JSON column that loads as a pydantic model. Assign a new model to change it.

    Every field is written, defaults too, so that a later release's defaults alter nothing stored.
    """

    impl = JSON
    cache_ok = True

    def __init__(self, model: type[BaseModel], leave_out: tuple[str, ...] = ()) -> None:
        super().__init__(none_as_null=True)
        self.model = model
        self.leave_out = leave_out

    def to_json(self, value: BaseModel | None) -> dict[str, Any] | None:
        if value is None:
            return None
        return self.model.model_validate(value).model_dump(mode="json", exclude=set(self.leave_out))

    def process_bind_param(self, value: BaseModel | None, dialect: Dialect) -> dict[str, Any] | None:
        return self.to_json(value)

    def process_result_value(self, value: dict[str, Any] | None, dialect: Dialect) -> BaseModel | None:
        return None if value is None else self.model.model_validate(value)


def as_stored(mapped: Table) -> TableClause:
    """The table with its JSON read and written as it stands, not through today's models."""
    columns = []
    for one in mapped.columns:
        stored_type = one.type.impl_instance if isinstance(one.type, ModelJson) else one.type
        columns.append(column(one.name, stored_type))
    return table(mapped.name, *columns)


def _values(choices: type[StrEnum]) -> list[str]:
    return [choice.value for choice in choices]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text().with_variant(PostgresText(), "postgresql"),
        dt.datetime: UtcDateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        StrEnum: Enum(StrEnum, native_enum=False, length=32, values_callable=_values),
    }

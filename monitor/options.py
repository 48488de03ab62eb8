"""One study's choices. Their declaration also builds its command's flags, its form and its API."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from monitor.errors import InputError, Problem


def _split(names: Any) -> Any:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return () if names is None else names


# One of the file's headers, or several: a list, or text with commas.
ColumnName = Annotated[str, Field(min_length=1, max_length=200, json_schema_extra={"format": "column"})]
ColumnNames = Annotated[tuple[ColumnName, ...], BeforeValidator(_split)]
# From 0 to 1. Forms ask for it as a percentage, and flags take either.
Share = Annotated[float, Field(json_schema_extra={"format": "share"})]

BOUNDS = {
    "greater_than": "above",
    "greater_than_equal": "at least",
    "less_than": "below",
    "less_than_equal": "at most",
}

Schema = dict[str, Any]  # one field's JSON schema
Progress = Callable[[float, str], None]  # the share done, and the step now running


def no_progress(share: float, step: str) -> None:
    """For callers with nobody watching."""


def usually(headers: Iterable[str], *, needed: bool = False) -> dict[str, Any]:
    """For a column's `json_schema_extra`: the headers that are tried if none is chosen.

    A form unfolds the section of a `needed` column that it could not find.
    """
    return {"usually": list(headers), "needed": needed}


class Options(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    """A field's title is its label, and its description is the help. Word both to suit a form and a flag.

    In `json_schema_extra`, "labels" words the choices of a Literal, and "section" puts this field and those
    after it under a heading that starts folded.
    """

    @classmethod
    def parse(cls, /, **values: Any) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(*map(cls._problem, error.errors())) from error

    @classmethod
    def schemas(cls) -> dict[str, Schema]:
        """Each field's JSON schema, with that of an optional field's value merged in."""
        fields = cls.model_json_schema()["properties"]
        return {name: schema.get("anyOf", [{}])[0] | schema for name, schema in fields.items()}

    def recipe(self) -> str:
        """The same for any two sets of choices that try the same model."""
        return self.model_dump_json()

    def settled(self, headers: Sequence[str]) -> Self:
        """With what a file's headers decide spelt out, so that two requests for one report are equal."""
        return self

    def columns(self) -> dict[str, Sequence[str]]:
        """The headers that each field names, if they were chosen and not left at a default."""
        return {
            name: [value] if isinstance(value, str) else value
            for name, schema in self.schemas().items()
            if schema.get("items", schema).get("format") == "column"
            and (value := getattr(self, name))
            and value != schema.get("default")
        }

    @classmethod
    def _problem(cls, error: Any) -> Problem:
        name = str(error["loc"][0]) if error["loc"] else None
        field = cls.model_fields.get(name or "")
        message = error["msg"].removeprefix("Value error, ")
        if field and error["type"] in BOUNDS and cls.schemas()[name or ""].get("format") == "share":
            (bound,) = error["ctx"].values()
            message = f"It must be {BOUNDS[error['type']]} {100 * bound:g}%."
        return Problem(message, where=field.title if field and field.title else name, core=name)

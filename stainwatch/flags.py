"""A command's flags, made from the class that declares its options."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from monitor.wording import percent_as_set

if TYPE_CHECKING:
    from monitor.options import Options, Schema

NUMBERS: dict[str, click.ParamType] = {"integer": click.INT, "number": click.FLOAT}


class ShareFlag(click.ParamType):
    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            self.fail(f"{text!r} is not a share such as 0.95 or 95%.", param, ctx)
        return number / 100 if text.endswith("%") or number > 1 else number


class OptionsCommand(click.Command):
    """Has a flag for each field of `options`, besides the parameters that it declares itself.

    `options` is written "module:Class", and is imported only when the command runs or shows its own help:
    `stainwatch --help` loads every command, and must not wait for pandas. `spellings` and `types` replace
    those that a field's declaration would give it.

    The callback gets only the flags that were given, so the defaults and the checks stay with the class.
    """

    def __init__(
        self,
        *args: Any,
        options: str,
        spellings: Mapping[str, Sequence[str]] | None = None,
        types: Mapping[str, click.ParamType] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._options = options
        self._spellings = spellings or {}
        self._types = types or {}

    @cached_property
    def options(self) -> "type[Options]":
        found: type[Options] = resolve_name(self._options)
        return found

    @cached_property
    def _flags(self) -> list[click.Option]:
        return [self._flag(name, schema) for name, schema in self.options.schemas().items()]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._flags, *super().get_params(ctx)]

    def invoke(self, ctx: click.Context) -> Any:
        ctx.params = {
            name: value
            for name, value in ctx.params.items()
            if value is not None or name not in self.options.model_fields
        }
        return super().invoke(ctx)

    def _flag(self, name: str, schema: "Schema") -> click.Option:
        spellings = [name, *self._spellings.get(name, ["--" + name.replace("_", "-")])]
        if schema["type"] == "boolean":
            return click.Option(spellings, is_flag=True, default=None, help=_help(schema))
        return click.Option(
            spellings,
            type=self._types.get(name) or _type(schema),
            metavar=_metavar(schema),
            required=self.options.model_fields[name].is_required(),
            help=_help(schema),
        )


def _type(schema: "Schema") -> click.ParamType:
    if "enum" in schema:
        return click.Choice(schema["enum"])
    if schema.get("format") == "share":
        return ShareFlag()
    return NUMBERS.get(schema["type"], click.STRING)


def _metavar(schema: "Schema") -> str | None:
    if schema["type"] == "array":
        return "A,B"
    return "COLUMN" if schema.get("format") == "column" else None


def _help(schema: "Schema") -> str:
    sentences = [f"{schema['title']}."]
    if "description" in schema:
        sentences.append(schema["description"])
    if "labels" in schema:
        sentences += [f"{choice}: {schema['labels'][choice]}." for choice in schema["enum"]]
    if schema["type"] == "integer" and "minimum" in schema and "maximum" in schema:
        sentences.append(f"From {schema['minimum']:,} to {schema['maximum']:,}.")
    text = " ".join(sentences)
    default = _default(schema)
    return f"{text}  [default: {default}]" if default else text


def _default(schema: "Schema") -> str | None:
    """As a user would type it."""
    if "default" not in schema:
        return None
    default = schema["default"]
    if default is None and "usually" in schema:
        return f"{schema['usually'][0]}, or a similar header"
    if isinstance(default, bool):
        return "yes" if default else None
    if schema.get("format") == "share":
        return percent_as_set(default)
    return None if default in (None, []) else str(default)

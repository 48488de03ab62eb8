"""How a message names the option that settles a doubt.

A study does not know who called it, and its messages are stored. So it writes an option as Python and the
API take it, and the command line and the site put that into their own words.
"""

import re
import shlex
from collections.abc import Mapping

SETTING = re.compile(r'\b([a-z_]+)="([^"]*)"')


def setting(option: str, value: str) -> str:
    return f'{option}="{value}"'


def with_flags(message: str, flags: Mapping[str, str]) -> str:
    """`flags` spells each of a command's options."""

    def as_flag(found: re.Match[str]) -> str:
        option, value = found.groups()
        return f"{flags[option]} {shlex.quote(value)}" if option in flags else found[0]

    return SETTING.sub(as_flag, message)


def with_labels(message: str, schemas: Mapping[str, Mapping]) -> str:
    """`schemas` describes each of a form's fields, as `Options.schemas` does."""

    def as_field(found: re.Match[str]) -> str:
        option, value = found.groups()
        if option not in schemas:
            return found[0]
        schema = schemas[option]
        label = schema.get("labels", {}).get(value, value)
        # A value in capitals stands for one that the user picks.
        shown = f"the {value.lower()}" if value in ("COLUMN", "VALUES") else f"“{label}”"
        return f"{shown} under “{schema['title']}”"

    return SETTING.sub(as_field, message)

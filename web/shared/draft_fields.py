"""What a grid and a protocol's form share of a draft."""

from flask import request
from pydantic import TypeAdapter, ValidationError

from monitor.program.submissions import drafts

ENTRIES = TypeAdapter(dict[str, str])
DISCARDED = "The draft was discarded."
OUT_OF_DATE = "This page is out of date. Reload it."


def seen_in(field_name: str) -> drafts.Entries | None:
    """What was saved when the page last heard. None if the form does not say."""
    try:
        return ENTRIES.validate_json(request.form.get(field_name, ""))
    except ValidationError:
        return None

"""Refuse JSON that Python's parser would misread or fail on later, and drop its control characters."""

import json
from collections import Counter
from typing import Any

from apiflask import abort
from flask import Blueprint, request
from pydantic_core import from_json

from monitor.free_text import without_controls
from web.context import is_api

blueprint = Blueprint("api_strict_json", __name__)

LARGEST_JSON = 5_000_000


class StrictJson:
    @staticmethod
    def loads(body: bytes) -> Any:
        if len(body) > LARGEST_JSON:
            abort(413)
        body = body.removeprefix(b"\xef\xbb\xbf")  # PowerShell starts its files with this
        try:
            from_json(body, allow_inf_nan=False)  # refuses deep nesting and half characters too
            return json.loads(body, object_pairs_hook=_unique)
        except ValueError as error:
            abort(400, f"The body cannot be read as JSON: {error}.")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The last of two results for one core must not win silently."""
    pairs = [(without_controls(name), _without_controls(value)) for name, value in pairs]
    found = dict(pairs)
    if len(found) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"“{name[:60]}” is given twice")
    return found


def _without_controls(value: object) -> object:
    """Objects inside it have been through `_unique` already."""
    if isinstance(value, list):
        return [_without_controls(item) for item in value]
    return without_controls(value) if isinstance(value, str) else value


@blueprint.before_app_request
def _read_strictly() -> None:
    if is_api():
        request.json_module = StrictJson

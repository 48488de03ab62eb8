"""Every form, address and file name passes here, so that no view has to think of control characters."""

import io
from typing import IO

from flask import Request
from werkzeug.datastructures import FileStorage, ImmutableMultiDict, MultiDict
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import FormDataParser
from werkzeug.utils import cached_property

from monitor.free_text import without_controls

MOST_FIELDS = 250_000  # more than an import's choices can have, and few enough to fit in memory


def _without_controls(fields: MultiDict[str, str]) -> ImmutableMultiDict[str, str]:
    return ImmutableMultiDict([(name, without_controls(text)) for name, text in fields.items(multi=True)])


class _FormParser(FormDataParser):
    def parse(
        self,
        stream: IO[bytes],
        mimetype: str,
        content_length: int | None,
        options: dict[str, str] | None = None,
    ) -> tuple[IO[bytes], MultiDict[str, str], MultiDict[str, FileStorage]]:
        if mimetype == "application/x-www-form-urlencoded":  # Werkzeug counts only a multipart's fields
            body = stream.read()
            if body.count(b"&") > MOST_FIELDS:
                raise RequestEntityTooLarge
            stream = io.BytesIO(body)
        stream, form, files = super().parse(stream, mimetype, content_length, options)
        for _, file in files.items(multi=True):
            file.filename = file.filename and without_controls(file.filename)
        return stream, _without_controls(form), files


class IncomingRequest(Request):
    form_data_parser_class = _FormParser

    @cached_property
    def args(self) -> MultiDict[str, str]:
        return _without_controls(super().args)

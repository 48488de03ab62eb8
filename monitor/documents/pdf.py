"""A document as a PDF."""

import json
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

import matplotlib
import typst

from monitor.documents.document import Document

TEMPLATE = files(__package__) / "document.typ"


def render_pdf(document: Document, template: Traversable = TEMPLATE) -> bytes:
    # Content goes in as JSON, so Typst never reads a user's text as markup.
    content = {"document": json.dumps(document.freeze())}
    return typst.compile(template.read_bytes(), font_paths=_fonts(), sys_inputs=content)


@cache
def _fonts() -> typst.Fonts:
    """The charts' font, and the system's fonts for scripts that it lacks."""
    return typst.Fonts(font_paths=[str(Path(matplotlib.get_data_path(), "fonts", "ttf"))])

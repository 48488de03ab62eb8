"""A document as a PDF."""

import json
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from tempfile import TemporaryDirectory

import typst

from monitor.documents import fonts
from monitor.documents.document import Callout, Document, Folded, freeze_block

TEMPLATE = files(__package__) / "document.typ"
NO_FONT = (
    "Some letters may show as boxes here, because the computer that made this PDF has no font for them. "
    "The text itself is stored as it was typed. Ask the program to install fonts for your language."
)


def render_pdf(
    document: Document, template: Traversable = TEMPLATE, jpegs: Mapping[str, bytes] | None = None
) -> bytes:
    """`jpegs` holds the document's pictures, by name."""
    content = _content(document)
    if not jpegs:
        return typst.compile(template.read_bytes(), font_paths=fonts.available(), sys_inputs=content)
    with TemporaryDirectory() as folder:  # Typst takes binary input only from files
        for picture in document.pictures:
            Path(folder, f"{picture.name}.jpg").write_bytes(jpegs[picture.name])
        source = Path(folder, "document.typ")
        source.write_bytes(template.read_bytes())
        return typst.compile(source, font_paths=fonts.available(), sys_inputs=content)


def _content(document: Document) -> dict[str, str]:
    """As JSON, so that Typst never reads a user's text as markup."""
    printed = [block for block in document.blocks if not isinstance(block, Folded)]
    frozen = replace(document, blocks=printed).freeze()
    text = json.dumps(frozen, ensure_ascii=False)
    if fonts.unprintable(text):
        frozen["blocks"].append(freeze_block(Callout(NO_FONT, "warning")))
    # Left to choose, Typst stays with the font of boxes after one letter that no other has.
    return {"document": json.dumps(frozen), "fonts": json.dumps(fonts.families_for(text))}

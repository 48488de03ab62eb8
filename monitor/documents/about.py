"""A report's words, for the downloads that otherwise hold only figures."""

import io
from collections.abc import Mapping

import pandas as pd

from monitor.documents.document import Bullets, Callout, Document, Heading, Paragraph
from monitor.documents.spreadsheet import render_xlsx

SHEET = "about"


def about(document: Document) -> list[dict[str, str]]:
    """Everything that the PDF says outside its tables and charts, each with its section."""
    section = document.title
    lines = [(section, document.subtitle), (section, document.footer)]
    for block in document.blocks:
        match block:
            case Heading(text):
                section = text
            case Paragraph(text) | Callout(text):
                lines.append((section, text))
            case Bullets(items):
                lines += [(section, item) for item in items]
    return [{"section": heading, "text": text} for heading, text in lines if text]


def report_xlsx(tables: Mapping[str, pd.DataFrame], document: Document) -> bytes:
    """The words come last, since programs read the first sheet."""
    return render_xlsx({**tables, SHEET: pd.DataFrame(about(document))})


def reworded(workbook: bytes, document: Document) -> bytes:
    """A stored workbook with the document's present words. One stored without any stays as it is."""
    sheets = pd.read_excel(io.BytesIO(workbook), None, engine="openpyxl", dtype=object, na_filter=False)
    return report_xlsx(sheets, document) if SHEET in sheets else workbook

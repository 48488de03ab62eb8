"""Documents on paper."""

import io

from matplotlib.font_manager import findfont
from matplotlib.ft2font import FT2Font
from pypdf import PdfReader

from monitor.documents.document import Document, Paragraph, Table
from monitor.documents.pdf import render_pdf
from tests.support.publishing import pdf_text


def test_a_table_of_a_few_long_notes_loses_none_of_them():
    rows = [(str(number), "word " * 800) for number in range(6)]
    pdf = render_pdf(Document("History", "", [Table(("Note", "Text"), rows)]))
    pages = PdfReader(io.BytesIO(pdf)).pages
    assert len(pages) >= 3  # a page holds under 1,500 such words
    assert pdf_text(pdf).count("word") == 6 * 800


def test_a_long_link_and_a_note_of_many_short_lines_stay_on_the_page():
    link = "https://example.org/" + "q" * 300
    notes = Table(("Note", "Text"), [("1", link), ("2", "step\n" * 150)])
    pages = PdfReader(io.BytesIO(render_pdf(Document("History", "", [Paragraph(link), notes])))).pages
    texts = [page.extract_text() for page in pages]
    assert "".join(texts).count("q") == 2 * 300
    assert max(line.count("q") for text in texts for line in text.splitlines()) < 100  # a line's width
    assert sum(text.count("step") for text in texts) == 150
    assert max(text.count("step") for text in texts) < 80  # a page's height


def test_only_a_letter_that_no_font_has_is_a_box_and_the_reader_is_told_why():
    in_no_font = "\u0378"
    usual = FT2Font(findfont("DejaVu Sans")).get_charmap()
    serif = FT2Font(findfont("DejaVu Serif")).get_charmap()
    in_another_font = next(chr(code) for code in sorted(serif) if code not in usual and chr(code).isalpha())
    drawn = {}

    def note(text, _matrix, _text_matrix, font, _size):
        drawn.update(dict.fromkeys(text.strip(), font and font["/BaseFont"]))

    pdf = render_pdf(Document("Action", "", [Paragraph(in_no_font + in_another_font)]))
    PdfReader(io.BytesIO(pdf)).pages[0].extract_text(visitor_text=note)
    assert "LastResort" not in drawn[in_another_font]
    assert "has no font for them" in pdf_text(pdf)
    assert "no font" not in pdf_text(render_pdf(Document("Action", "", [Paragraph(in_another_font)])))

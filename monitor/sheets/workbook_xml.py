"""A pass over a workbook's XML for the two things that calamine does not tell.

One is what reading it will cost: calamine allocates the whole rectangle, and copies a shared text into
each of its cells, so a small file could exhaust the memory. The other is which numbers are shown as 90%
or as 007.
"""

import re
import zipfile
from collections import Counter
from functools import lru_cache
from xml.parsers import expat

from monitor.sheets.budget import ELEMENT_BYTES, Budget
from monitor.sheets.sheet import column_number

Attributes = dict[str, str]
Formats = dict[tuple[int, int], str]  # row and column -> number format

FORMULA = "="  # in place of a number format: the cell must have a value
PERCENT = "0%"
LONGEST_FORMAT = 255  # characters, as in Excel
BUILT_IN_FORMATS = {"9": PERCENT, "10": PERCENT}
LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*]')


@lru_cache(maxsize=1024)
def matters(number_format: str) -> bool:
    """Whether a number format changes what the cell says."""
    return "%" in LITERAL.sub("", number_format) or bool(re.fullmatch("0{2,20}", number_format))


class _Survey:
    """Is told of each element's start, and of each run of text."""

    def visit(self, tag: str, attributes: Attributes) -> None:
        raise NotImplementedError

    def text(self, text: str) -> None:
        pass

    def walk(self, archive: zipfile.ZipFile, part: str, budget: Budget) -> None:
        def refuse_entities(*_: object) -> None:
            raise expat.ExpatError

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = refuse_entities
        parser.StartElementHandler = self.visit
        parser.CharacterDataHandler = self.text
        with archive.open(part) as file:
            while block := file.read(1 << 20):
                elements = block.count(b"<") - block.count(b"</")
                budget.unpack(max(len(block), ELEMENT_BYTES * elements))
                parser.Parse(block)


class _Elements(_Survey):
    """Those of some names, with the length of the text that follows each."""

    def __init__(self, archive: zipfile.ZipFile, budget: Budget, part: str, *wanted: str) -> None:
        self.wanted = wanted
        self.budget = budget
        self.found: list[tuple[str, Attributes]] = []
        self.lengths = [0]  # the first is of the text before them all
        # Calamine takes a part's name in any letter case, and in any folder that the file points to.
        names = [name for name in archive.namelist() if re.split(r"[/\\]", name.lower())[-1] == part.lower()]
        if len(names) > 1:
            raise zipfile.BadZipFile
        if names:
            self.walk(archive, names[0], budget)

    def visit(self, tag: str, attributes: Attributes) -> None:
        if (name := tag.rpartition(":")[2]) in self.wanted:
            self.found.append((name, {key.rpartition(":")[2]: value for key, value in attributes.items()}))
            self.lengths.append(0)
            self.budget.unpack(2 * ELEMENT_BYTES)  # for keeping it

    def text(self, text: str) -> None:
        self.lengths[-1] += len(text)


def survey_xlsx(archive: zipfile.ZipFile, budget: Budget) -> dict[str, Formats]:
    links = _Elements(archive, budget, "workbook.xml.rels", "Relationship").found
    parts = {link["Id"]: link["Target"].removeprefix("/").removeprefix("xl/") for _, link in links}
    styles = _styles(_Elements(archive, budget, "styles.xml", "numFmt", "cellXfs", "cellStyleXfs", "xf"))
    shared_lengths = _Elements(archive, budget, "sharedStrings.xml", "si").lengths[1:]
    formats = {}
    for _, sheet in _Elements(archive, budget, "workbook.xml", "sheet").found:
        budget.next_sheet()
        survey = _XlsxSheet(styles, shared_lengths, budget)
        if sheet.get("state", "visible") == "visible":
            survey.walk(archive, f"xl/{parts[sheet['id']]}", budget)
            survey.count_shared()
        formats[sheet["name"]] = survey.formats
    if not formats:
        raise zipfile.BadZipFile
    return formats


def _styles(elements: _Elements) -> dict[str, str]:
    """The number formats that matter, by the style number that cells carry."""
    codes, in_cell_styles, used = dict(BUILT_IN_FORMATS), False, []
    for name, attributes in elements.found:
        if name == "numFmt":
            codes[attributes["numFmtId"]] = attributes["formatCode"][:LONGEST_FORMAT]
        elif name != "xf":
            in_cell_styles = name == "cellXfs"
        elif in_cell_styles:
            used.append(codes.get(attributes.get("numFmtId", ""), ""))
    return {str(style): code for style, code in enumerate(used) if matters(code)}


class _XlsxSheet(_Survey):
    def __init__(self, styles: dict[str, str], shared_lengths: list[int], budget: Budget) -> None:
        self.styles, self.budget = styles, budget
        self.shared_lengths = shared_lengths
        self.shared: list[str] = []  # for each cell with a shared text, that text's number
        self.in_shared = False
        self.formats: Formats = {}
        self.row = self.column = -1
        self.cell: Attributes = {}
        self.columns = lru_cache(maxsize=None)(column_number)

    def visit(self, tag: str, attributes: Attributes) -> None:
        name = tag.rpartition(":")[2]
        self.in_shared = name == "v" and self.cell.get("t") == "s"
        if self.in_shared:
            self.shared.append("")
        if name == "c":
            self.cell = attributes
            if address := attributes.get("r"):
                letters = address.rstrip("0123456789")
                self.row, self.column = int(address[len(letters) :]) - 1, self.columns(letters[:4])
            else:
                self.column += 1
        elif name in ("v", "is", "f"):
            self.budget.reach(self.row, self.column)
            shown_as = self.styles.get(self.cell.get("s", "0"), FORMULA if name == "f" else None)
            if shown_as and self.cell.get("t", "n") == "n":
                self.formats[self.row, self.column] = shown_as
        elif name == "row":
            self.row, self.column = int(attributes.get("r", self.row + 2)) - 1, -1

    def text(self, text: str) -> None:
        if self.in_shared:
            self.shared[-1] += text

    def count_shared(self) -> None:
        """Other text is in the file once for each cell, so the unpacked size bounds it."""
        for number, cells in Counter(self.shared).items():
            if self.shared_lengths:
                self.budget.add_text(cells * self.shared_lengths[int(number.strip() or 0)])


def survey_ods(archive: zipfile.ZipFile, budget: Budget) -> dict[str, Formats]:
    survey = _OdsBook(budget)
    survey.walk(archive, "content.xml", budget)
    return survey.sheets


class _OdsBook(_Survey):
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.sheets: dict[str, Formats] = {}
        self.formats: Formats = {}
        self.rows = self.columns = range(0)
        self.copies = 1  # of the cell that is being read

    def visit(self, tag: str, attributes: Attributes) -> None:
        if tag == "table:table":
            self.budget.next_sheet()
            self.formats = self.sheets[attributes["table:name"]] = {}
            self.rows = range(0)
        elif tag == "table:table-row":
            self.rows = self._following(self.rows, attributes.get("table:number-rows-repeated", "1"))
            self.columns = range(0)
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            # Calamine stores a run of empty cells as soon as any cell follows it.
            self.budget.unpack(ELEMENT_BYTES // 2 * max(0, len(self.columns) - self.copies))
            self.columns = self._following(self.columns, attributes.get("table:number-columns-repeated", "1"))
            self.copies = 1
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self.budget.reach(self.rows[-1], self.columns[-1])
                self.copies = len(self.rows) * len(self.columns)
                self._add_text(len(attributes.get("office:string-value", "")))
                self._add_text(len(attributes.get("table:formula", "")))
            if attributes.get("office:value-type") == "percentage":
                self.formats.update({(row, column): PERCENT for row in self.rows for column in self.columns})
        elif tag == "text:s":
            self._add_text(max(0, int(attributes.get("text:c", "1"))))
        elif tag.startswith("text:"):  # a paragraph, tab or line break
            self._add_text(1)

    def text(self, text: str) -> None:
        self._add_text(len(text))

    def _add_text(self, characters: int) -> None:
        self.budget.add_text(characters * self.copies)

    @staticmethod
    def _following(previous: range, repeated: str) -> range:
        return range(previous.stop, previous.stop + max(1, int(repeated)))

"""A pass over a workbook's XML for the two things that calamine does not tell.

One is how far the cells reach: calamine allocates the whole rectangle, so two cells in opposite
corners would exhaust the memory. The other is which numbers are shown as 90% or as 007.
"""

import re
import zipfile
from collections.abc import Callable
from functools import lru_cache
from xml.parsers import expat

from monitor.errors import InputError
from monitor.sheets.sheet import column_number
from monitor.sheets.source import Limits

Attributes = dict[str, str]
Formats = dict[tuple[int, int], str]  # row and column -> number format

FORMULA = "="  # in place of a number format: the cell must have a value
PERCENT = "0%"
BUILT_IN_FORMATS = {"9": PERCENT, "10": PERCENT}
LITERAL = re.compile(r'"[^"]*"|\\.|\[[^]]*]')


@lru_cache(maxsize=1024)
def matters(number_format: str) -> bool:
    """Whether a number format changes what the cell says."""
    return "%" in LITERAL.sub("", number_format) or bool(re.fullmatch("0{2,20}", number_format))


class Budget:
    """Holds the sheets of one workbook, together, to the limits."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.sheets = self.spent = self.height = self.width = 0

    def next_sheet(self) -> None:
        self.sheets += 1
        if self.sheets > self.limits.sheets:
            raise InputError(f"The workbook has more than the limit of {self.limits.sheets} sheets.")
        self.spent += self.height * self.width
        self.height = self.width = 0

    def reach(self, row: int, column: int) -> None:
        if row >= self.height or column >= self.width:
            self.height, self.width = max(self.height, row + 1), max(self.width, column + 1)
            self.limits.check_shape(self.height + self.spent // self.width, self.width, workbook=True)


def _walk(archive: zipfile.ZipFile, part: str, visit: Callable[[str, Attributes], None]) -> None:
    def refuse_entities(*_: object) -> None:
        raise expat.ExpatError

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse_entities
    parser.StartElementHandler = visit
    with archive.open(part) as file:
        while block := file.read(1 << 20):
            parser.Parse(block)


def _elements(archive: zipfile.ZipFile, part: str, *wanted: str) -> list[tuple[str, Attributes]]:
    found = []

    def visit(tag: str, attributes: Attributes) -> None:
        if (name := tag.rpartition(":")[2]) in wanted:
            found.append((name, {key.rpartition(":")[2]: value for key, value in attributes.items()}))

    if part in archive.namelist():
        _walk(archive, part, visit)
    return found


def survey_xlsx(archive: zipfile.ZipFile, budget: Budget) -> dict[str, Formats]:
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    parts = {link["Id"]: link["Target"].removeprefix("/").removeprefix("xl/") for _, link in links}
    styles = _styles(archive)
    formats = {}
    for _, sheet in _elements(archive, "xl/workbook.xml", "sheet"):
        budget.next_sheet()
        survey = _XlsxSheet(styles, budget)
        if sheet.get("state", "visible") == "visible":
            _walk(archive, f"xl/{parts[sheet['id']]}", survey.visit)
        formats[sheet["name"]] = survey.formats
    if not formats:
        raise zipfile.BadZipFile
    return formats


def _styles(archive: zipfile.ZipFile) -> dict[str, str]:
    """The number formats that matter, by the style number that cells carry."""
    codes, in_cell_styles, used = dict(BUILT_IN_FORMATS), False, []
    for name, attributes in _elements(archive, "xl/styles.xml", "numFmt", "cellXfs", "cellStyleXfs", "xf"):
        if name == "numFmt":
            codes[attributes["numFmtId"]] = attributes["formatCode"]
        elif name != "xf":
            in_cell_styles = name == "cellXfs"
        elif in_cell_styles:
            used.append(codes.get(attributes.get("numFmtId", ""), ""))
    return {str(style): code for style, code in enumerate(used) if matters(code)}


class _XlsxSheet:
    def __init__(self, styles: dict[str, str], budget: Budget) -> None:
        self.styles, self.budget = styles, budget
        self.formats: Formats = {}
        self.row = self.column = -1
        self.cell: Attributes = {}
        self.columns = lru_cache(maxsize=None)(column_number)

    def visit(self, tag: str, attributes: Attributes) -> None:
        name = tag.rpartition(":")[2]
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


def survey_ods(archive: zipfile.ZipFile, budget: Budget) -> dict[str, Formats]:
    survey = _OdsBook(budget)
    _walk(archive, "content.xml", survey.visit)
    return survey.sheets


class _OdsBook:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.sheets: dict[str, Formats] = {}
        self.formats: Formats = {}
        self.rows = self.columns = range(0)

    def visit(self, tag: str, attributes: Attributes) -> None:
        if tag == "table:table":
            self.budget.next_sheet()
            self.formats = self.sheets[attributes["table:name"]] = {}
            self.rows = range(0)
        elif tag == "table:table-row":
            self.rows = self._following(self.rows, attributes.get("table:number-rows-repeated", "1"))
            self.columns = range(0)
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.columns = self._following(self.columns, attributes.get("table:number-columns-repeated", "1"))
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self.budget.reach(self.rows[-1], self.columns[-1])
            if attributes.get("office:value-type") == "percentage":
                self.formats.update({(row, column): PERCENT for row in self.rows for column in self.columns})

    @staticmethod
    def _following(previous: range, repeated: str) -> range:
        return range(previous.stop, previous.stop + max(1, int(repeated)))

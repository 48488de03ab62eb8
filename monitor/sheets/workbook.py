"""xlsx, ods and xls workbooks as sheets, with each number spelled as the spreadsheet shows it."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from monitor.errors import InputError
from monitor.sheets.budget import ELEMENT_BYTES, Budget
from monitor.sheets.frames import spell
from monitor.sheets.sheet import Sheet
from monitor.sheets.source import Limits
from monitor.sheets.workbook_xml import FORMULA, LONGEST_FORMAT, Formats, matters, survey_ods, survey_xlsx

ZIP_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
MOST_PARTS = 5_000
# Kinds of record in an xls file.
BLANK_RUN = 0x00BE
NUMBER_RUN = 0x00BD
SHARED_TEXTS = 0x00FC
STYLING = (0x0018, 0x0031, 0x00E0, 0x041E)  # names, fonts, styles and number formats

Rows = list[list[object]]
Merged = list[tuple[tuple[int, int], tuple[int, int]]]


def read_zipped(content: bytes, limits: Limits) -> list[Sheet]:
    """The visible sheets of an xlsx or ods file."""
    with _refusing_damage():
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_unpacked(archive, limits)
        is_ods = not any(name.lower().endswith(".rels") for name in archive.namelist())
        formats = (survey_ods if is_ods else survey_xlsx)(archive, Budget(limits))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        built = Budget(limits)
        sheets = []
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                rows: Rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)  # type: ignore[assignment]
                merged = [] if is_ods else sheet.merged_cell_ranges
                sheets.append(_sheet(about.name, rows, formats[about.name], merged, built))
        return sheets


def read_xls(content: bytes, limits: Limits) -> list[Sheet]:
    """Calamine gives no number formats, and this format cannot be surveyed for them as XML can."""
    import xlrd

    with _refusing_damage():
        budget = Budget(limits)
        container = xlrd.compdoc.CompDoc(content, logfile=io.StringIO())
        records = container.get_named_stream("Workbook") or container.get_named_stream("Book")
        _count_records(records, budget)
        book = xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
            logfile=io.StringIO(),
        )
        codes = (book.format_map[style.format_key].format_str or "" for style in book.xf_list)
        styles = [code[:LONGEST_FORMAT] for code in codes]
        sheets = []
        for number, sheet in enumerate(book):
            budget.next_sheet()
            # Far cells that are only formatted cost memory too.
            budget.unpack(ELEMENT_BYTES * sheet.nrows + 2 * sum(map(sheet.row_len, range(sheet.nrows))))
            rows: Rows = [sheet.row_values(row) for row in range(sheet.nrows)]
            formats = {}
            for row, cells in enumerate(rows):
                kinds = bytes(sheet.row_types(row)).rstrip(bytes([xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK]))
                del cells[len(kinds) :]
                if cells:
                    budget.reach(row, len(cells) - 1)
                for column, kind in enumerate(kinds):
                    if kind == xlrd.XL_CELL_DATE:
                        cells[column] = xlrd.xldate_as_datetime(cells[column], book.datemode)
                    elif kind == xlrd.XL_CELL_ERROR:
                        cells[column] = xlrd.error_text_from_code[cells[column]]
                    elif kind == xlrd.XL_CELL_NUMBER:
                        shown_as = styles[sheet.cell_xf_index(row, column)]
                        if matters(shown_as):
                            formats[row, column] = shown_as
            merged = [((top, left), (end - 1, right - 1)) for top, end, left, right in sheet.merged_cells]
            if not sheet.visibility:
                sheets.append(_sheet(sheet.name, rows[: budget.height], formats, merged, budget))
            book.unload_sheet(number)
        return sheets


def _count_records(records: bytes, budget: Budget) -> None:
    """As the XML elements that would take as long to read. xlrd cannot be stopped once it has begun."""
    start = 0
    while start + 4 <= len(records):
        kind, size = struct.unpack_from("<HH", records, start)
        elements = 2
        if kind in (BLANK_RUN, NUMBER_RUN):
            elements += size // 2
        elif kind == SHARED_TEXTS:
            elements += struct.unpack_from("<I", records, start + 8)[0]
        elif kind in STYLING:
            elements += 30
        budget.unpack(ELEMENT_BYTES * elements)
        start += 4 + size


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, ImportError, MemoryError):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise InputError(
            "This workbook cannot be opened: it is damaged, has a password, or is not a spreadsheet. "
            "Save it again as xlsx or CSV."
        ) from error


def _check_unpacked(archive: zipfile.ZipFile, limits: Limits) -> None:
    parts = archive.infolist()
    Budget(limits).unpack(sum(part.file_size for part in parts))
    # Of two parts with one name, the survey might read one and calamine the other.
    if len(parts) > MOST_PARTS or len({part.filename.lower() for part in parts}) < len(parts):
        raise zipfile.BadZipFile
    # This stops at each declared size, so a part that is larger than it claims fails its checksum.
    if archive.testzip():
        raise zipfile.BadZipFile


def _sheet(name: str, rows: Rows, formats: Formats, merged: Merged, budget: Budget) -> Sheet:
    height = max([len(rows), *(row + 1 for row, _ in formats)])
    width = max([1, *map(len, rows), *(column + 1 for _, column in formats)])
    rows += [[] for _ in range(height - len(rows))]
    for cells in rows:
        cells += [""] * (width - len(cells))
    for (row, column), shown_as in formats.items():
        rows[row][column] = _formatted(rows[row][column], shown_as)
    # A round or lab merged down its rows applies to each of them.
    for (top, left), (bottom, right) in merged:
        if left == right < width:
            below = range(top + 1, min(bottom + 1, height))
            budget.unpack(ELEMENT_BYTES * len(below))
            for row in below:
                rows[row][left] = rows[top][left]
    texts = [cell.value if isinstance(cell, CellError) else spell(cell) for cells in rows for cell in cells]
    budget.add_text(sum(map(len, texts)))
    return Sheet.of(pa.array(texts, pa.string()), width, name)


def _formatted(value: object, shown_as: str) -> object:
    if value == "":  # A formula that was saved without its value.
        return "#UNCALCULATED"
    if shown_as == FORMULA or isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if re.fullmatch("0+", shown_as):
        return spell(value).zfill(len(shown_as)) if value == int(value) else value
    return f"{value * 100:.12g}%"

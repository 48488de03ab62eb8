"""xlsx, ods and xls workbooks as sheets, with each number spelled as the spreadsheet shows it."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from monitor.errors import InputError
from monitor.sheets.frames import spell
from monitor.sheets.sheet import Sheet
from monitor.sheets.source import MB, Limits
from monitor.sheets.workbook_xml import FORMULA, Budget, Formats, matters, survey_ods, survey_xlsx

ZIP_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
MOST_PARTS = 5_000

Rows = list[list[object]]
Merged = list[tuple[tuple[int, int], tuple[int, int]]]


def read_zipped(content: bytes, limits: Limits) -> list[Sheet]:
    """The visible sheets of an xlsx or ods file."""
    with _refusing_damage():
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_unpacked(archive, limits)
        is_ods = "content.xml" in archive.namelist()
        formats = (survey_ods if is_ods else survey_xlsx)(archive, Budget(limits))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = []
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                rows: Rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)  # type: ignore[assignment]
                merged = [] if is_ods else sheet.merged_cell_ranges
                sheets.append(_sheet(about.name, rows, formats[about.name], merged))
        return sheets


def read_xls(content: bytes, limits: Limits) -> list[Sheet]:
    """Calamine gives no number formats, and this format cannot be surveyed for them as XML can."""
    import xlrd

    with _refusing_damage():
        book = xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
            logfile=io.StringIO(),
        )
        styles = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
        budget, sheets = Budget(limits), []
        for sheet in book:
            budget.next_sheet()
            rows: Rows = [[] for _ in range(sheet.nrows)]
            formats = {}
            for row, cells in enumerate(sheet.get_rows()):
                while cells and cells[-1].value == "":
                    cells.pop()
                if cells:
                    budget.reach(row, len(cells) - 1)
                for column, cell in enumerate(cells):
                    if cell.ctype == xlrd.XL_CELL_DATE:
                        cell.value = xlrd.xldate_as_datetime(cell.value, book.datemode)
                    elif cell.ctype == xlrd.XL_CELL_ERROR:
                        cell.value = xlrd.error_text_from_code[cell.value]
                    elif cell.ctype == xlrd.XL_CELL_NUMBER and matters(styles[cell.xf_index]):
                        formats[row, column] = styles[cell.xf_index]
                    rows[row].append(cell.value)
            merged = [((top, left), (end - 1, right - 1)) for top, end, left, right in sheet.merged_cells]
            if not sheet.visibility:
                sheets.append(_sheet(sheet.name, rows[: budget.height], formats, merged))
        return sheets


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, ImportError):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise InputError(
            "This workbook cannot be opened: it is damaged, has a password, or is not a spreadsheet. "
            "Save it again as xlsx or CSV."
        ) from error


def _check_unpacked(archive: zipfile.ZipFile, limits: Limits) -> None:
    parts = archive.infolist()
    if len(parts) > MOST_PARTS or sum(part.file_size for part in parts) > limits.unpacked:
        raise InputError(
            f"The workbook unpacks to more than the limit of {limits.unpacked // MB} MB. "
            "Copy the table to a new workbook, or save it as CSV."
        )
    # This stops at each declared size, so a part that is larger than it claims fails its checksum.
    if archive.testzip():
        raise zipfile.BadZipFile


def _sheet(name: str, rows: Rows, formats: Formats, merged: Merged) -> Sheet:
    height = max([len(rows), *(row + 1 for row, _ in formats)])
    width = max([1, *map(len, rows), *(column + 1 for _, column in formats)])
    rows += [[] for _ in range(height - len(rows))]
    for cells in rows:
        cells += [""] * (width - len(cells))
    for (row, column), shown_as in formats.items():
        rows[row][column] = _formatted(rows[row][column], shown_as)
    # A round or lab merged down its rows applies to each of them.
    for (top, left), (bottom, right) in merged[:MOST_PARTS]:
        if left == right < width:
            for row in range(top + 1, min(bottom + 1, height)):
                rows[row][left] = rows[top][left]
    texts = [cell.value if isinstance(cell, CellError) else spell(cell) for cells in rows for cell in cells]
    return Sheet.of(pa.array(texts, pa.string()), width, name)


def _formatted(value: object, shown_as: str) -> object:
    if value == "":  # A formula that was saved without its value.
        return "#UNCALCULATED"
    if shown_as == FORMULA or isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if re.fullmatch("0+", shown_as):
        return spell(value).zfill(len(shown_as)) if value == int(value) else value
    return f"{value * 100:.12g}%"

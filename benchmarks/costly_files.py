"""Synthetic files that are small on disk and costly to read. Run them only under a cap on memory."""

import io
import struct
import zipfile
from collections.abc import Callable, Iterable

import xlwt
from xlwt.CompoundDoc import XlsDoc

from monitor.sheets.budget import SHEET_BYTES
from monitor.sheets.source import LONGEST_CELL, Limits, Pasted, Upload

REMARK = "Synthetic remark. " * 1700
MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def _zipped(name: str, parts: dict[str, str]) -> Upload:
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for part, text in parts.items():
            archive.writestr(part, text)
    return Upload(name, saved.getvalue())


def _link(kind: str, target: str) -> str:
    link = f'<Relationship Id="r1" Type="{RELATIONS}/{kind}" Target="{target}"/>'
    return f"<Relationships>{link}</Relationships>"


def xlsx(
    rows: str, shared: str = "", after: str = "", styles: str = "", sheets: int = 1, unique: int = 1
) -> Upload:
    """From the XML of its parts. Every sheet is the same part."""
    tabs = "".join(f'<sheet name="S{number}" sheetId="{number + 1}" r:id="r1"/>' for number in range(sheets))
    parts = {
        "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{RELATIONS}"><sheets>{tabs}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _link("worksheet", "worksheets/sheet1.xml"),
        "xl/sharedStrings.xml": f'<sst {MAIN} uniqueCount="{unique}">{shared}</sst>',
        "xl/styles.xml": f"<styleSheet {MAIN}>{styles}</styleSheet>",
        "xl/worksheets/sheet1.xml": f"<worksheet {MAIN}><sheetData>{rows}</sheetData>{after}</worksheet>",
    }
    return _zipped("costly.xlsx", parts)


def ods(rows: str) -> Upload:
    table = f'<table:table table:name="S">{rows}</table:table>'
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:document-content>{table}</office:document-content>",
    }
    return _zipped("costly.ods", parts)


def ods_row(text: str, rows: int = 1, columns: int = 1) -> str:
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">'
    row = f'<table:table-row table:number-rows-repeated="{rows}">'
    return f"{row}{cell}<text:p>{text}</text:p></table:table-cell></table:table-row>"


def xls(records: Iterable[tuple[int, bytes]]) -> Upload:
    """One sheet, with the remark as its shared text number 0, and these records at its end."""
    book = xlwt.Workbook()
    book.add_sheet("S").write(0, 0, REMARK)
    stream = book.get_biff_data()
    added = b"".join(struct.pack("<HH", kind, len(body)) + body for kind, body in records)
    saved = io.BytesIO()
    XlsDoc().save(saved, stream[:-4] + added + stream[-4:])
    return Upload("costly.xls", saved.getvalue())


def _table(cell: Callable[[int], str], cells: int, width: int = 25) -> str:
    rows = (",".join(map(cell, range(start, start + width))) for start in range(0, cells - width, width))
    header = ["Core", "Result", *(f"Remark {column}" for column in range(2, width))]
    return "\n".join([",".join(header), *rows])


def _csv(text: str) -> Upload:
    return Upload("costly.csv", text.encode())


def costly_files(limits: Limits) -> dict[str, Callable[[], Upload | Pasted]]:
    """Each is as large as these limits let through their first checks."""
    rows = min(limits.rows, 60_000) - 1
    room = (limits.unpacked - SHEET_BYTES) * 9 // 10
    size = limits.size * 9 // 10
    cells = min(limits.cells, size // 9)
    shared = '<c t="s"><v>0</v></c>'
    remark = f"<si><t>{REMARK}</t></si>"
    number = "<row><c><v>1</v></c></row>"
    down = f'<mergeCell ref="A1:A{rows}"/>'
    filled = min(limits.workbook_cells, room // 33) // 25 - 1
    accents = "a" + "\u0301\u0316" * (LONGEST_CELL // 2 - 1)
    inline = '<row><c t="inlineStr"><is><t>{}</t></is></c></row>'
    header = inline.format('Core</t></is></c><c t="inlineStr"><is><t>Result')
    gaps = '<table:table-cell table:number-columns-repeated="8000"/>' * 2
    return {
        "xlsx, a shared remark filled down": lambda: xlsx(f"<row>{shared * 5}</row>" * rows, remark),
        "xlsx, the same in rich text": lambda: xlsx(
            f"<row>{shared * 5}</row>" * rows, "<si>" + "<r><t>Synthetic remark. </t></r>" * 1700 + "</si>"
        ),
        "xlsx, inline remarks": lambda: xlsx(inline.format(REMARK) * (room // len(REMARK))),
        "xlsx, inline accents": lambda: xlsx(
            header
            + "".join(inline.format(f"{row}{accents[9:]}") for row in range(limits.text // LONGEST_CELL - 1))
        ),
        "xlsx, a remark merged down": lambda: xlsx(
            f"<row>{shared}</row>" + number * (rows - 1), remark, f"<mergeCells>{down}</mergeCells>"
        ),
        "xlsx, many merges": lambda: xlsx(number * rows, after=f"<mergeCells>{down * 100_000}</mergeCells>"),
        "xlsx, many styles": lambda: xlsx(number, styles=f"<cellXfs>{'<xf/>' * (room // 48)}</cellXfs>"),
        "xlsx, empty cells": lambda: xlsx(f"<row>{'<c/>' * (room // 4)}</row>"),
        "xlsx, 200 sheets of one part": lambda: xlsx(number + " " * room, sheets=200),
        "xlsx, the most sheets": lambda: xlsx(
            header + f"<row>{'<c><v>1</v></c>' * 25}</row>" * (filled // 2 // limits.sheets),
            sheets=limits.sheets,
        ),
        "xlsx, a false count of texts": lambda: xlsx(f"<row>{shared}</row>", remark, unique=2_000_000_000),
        "xlsx, full of numbers": lambda: xlsx(
            header + "".join(f"<row>{f'<c><v>{row}.5</v></c>' * 25}</row>" for row in range(filled))
        ),
        "xls, a shared remark filled down": lambda: xls(
            (0x00FD, struct.pack("<HHHI", row, column, 15, 0)) for row in range(rows) for column in range(5)
        ),
        "xls, formatted blanks": lambda: xls(
            (0x00BE, struct.pack("<258H", row % 60_000, 0, *[15] * 255, 254)) for row in range(size // 520)
        ),
        "xls, far blanks": lambda: xls((0x0201, struct.pack("<3H", row, 255, 15)) for row in range(65_000)),
        "xls, full of numbers": lambda: xls(
            (0x027E, struct.pack("<HHHI", cell // 50, cell % 50, 15, cell * 4 + 2))
            for cell in range(1, min(size // 14, room // 32))
        ),
        "ods, a repeated remark": lambda: ods(ods_row(REMARK, rows, 20)),
        "ods, repeated spaces": lambda: ods(ods_row('a<text:s text:c="2000000000"/>')),
        "ods, repeated gaps": lambda: ods(ods_row("a") + f"<table:table-row>{gaps}</table:table-row>" * rows),
        "ods, full by repeats": lambda: ods(ods_row("P", limits.workbook_cells // 200, 200)),
        "CSV, one huge cell": lambda: _csv("core,result\nA1," + "é" * (size // 2)),
        "CSV, long cells": lambda: _csv(_table(lambda cell: f"{cell}" + " 1" * 16_000, size // 32_010, 5)),
        "CSV, distinct wide digits": lambda: _csv(_table(lambda cell: f"\uff11{cell:x}", cells)),
        "CSV, the most columns": lambda: _csv(_table(lambda cell: f"é{cell:x}", cells, limits.columns)),
        "CSV, signs that fold to many": lambda: _csv(
            _table(lambda cell: f"{cell}" + "\ufdfa\ufdf2\u2167" * 100, size // 910)
        ),
        "pasted, distinct accented cells": lambda: Pasted(_table(lambda cell: f"é {cell:x}", cells)),
    }

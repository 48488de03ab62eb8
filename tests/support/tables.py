"""Rows saved as people save them."""

import csv
import io
from itertools import zip_longest

import pandas as pd
import pytest
import xlsxwriter
import xlwt

from monitor.errors import InputError
from monitor.sheets.source import Pasted, Upload


def delimited(rows, separator=",", encoding="utf-8", ending="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return Upload("results.csv", text.getvalue().encode(encoding))


def _cells(rows):
    """A cell is a value, or a value and its number format."""
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if cell != "":
                yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))


def xlsx(rows=None, **sheets):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"in_memory": True}) as book:
        for name, content in (sheets or {"Sheet1": rows}).items():
            sheet = book.add_worksheet(name)
            for row, column, value, shown in _cells(content):
                sheet.write(row, column, value, book.add_format({"num_format": shown}))
    return Upload("results.xlsx", saved.getvalue())


def xls(rows):
    book, saved = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sheet1")
    for row, column, value, shown in _cells(rows):
        sheet.write(row, column, value, xlwt.easyxf(num_format_str=shown))
    book.save(saved)
    return Upload("results.xls", saved.getvalue())


def ods(rows):
    saved = io.BytesIO()
    pd.DataFrame(zip_longest(*rows, fillvalue="")).T.to_excel(saved, engine="odf", header=False, index=False)
    return Upload("results.ods", saved.getvalue())


SAVES = {
    "csv": delimited,
    "excel-csv-utf8": lambda rows: delimited(rows, encoding="utf-8-sig"),
    "excel-csv": lambda rows: delimited(rows, ";", "cp1252"),
    "excel-unicode-text": lambda rows: delimited(rows, "\t", "utf-16"),
    "old-mac": lambda rows: delimited(rows, ending="\r"),
    "pasted": lambda rows: Pasted(delimited(rows, "\t").content.decode()),
    "xlsx": xlsx,
    "xls": xls,
    "ods": ods,
}


def problems(read, *arguments, **options):
    with pytest.raises(InputError) as refusal:
        read(*arguments, **options)
    return [str(problem) for problem in refusal.value.problems]

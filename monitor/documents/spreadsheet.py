"""Tables as xlsx and CSV, in which users' text can never become a formula."""

import io
import re
from collections.abc import Mapping

import pandas as pd

# What spreadsheets evaluate. A lone "+" or "-" is a call, and they leave it alone.
FORMULA_START = re.compile(r"^(?=[=@\t\r]|[+-].)")


def render_xlsx(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """A sheet per table. The names are the product's own, and must be valid sheet names."""
    saved = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with pd.ExcelWriter(saved, engine="xlsxwriter", engine_kwargs={"options": options}) as workbook:
        for name, table in tables.items():
            table.to_excel(workbook, sheet_name=name, index=False, freeze_panes=(1, 0))
            workbook.sheets[name].autofit()
    return saved.getvalue()


def render_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs. Text that looks like a formula gets a leading apostrophe."""
    safe = table.rename(columns=_defuse)
    for name in safe.select_dtypes(["object", "string", "category"]):
        safe[name] = safe[name].astype("category").map(_defuse, na_action="ignore")
    return safe.to_csv(index=False).encode("utf-8-sig")


def _defuse(value: object) -> object:
    return FORMULA_START.sub("'", value) if isinstance(value, str) else value

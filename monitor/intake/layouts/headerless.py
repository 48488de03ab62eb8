"""Results pasted without a header, which only the round's own cores can make sense of."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from monitor.intake.expected import CoreFinder, Expected
from monitor.intake.layouts.blocks import CallBlock
from monitor.intake.layouts.detect import Layout
from monitor.sheets.sheet import Sheet, column_letters


def headerless_layout(sheet: Sheet, expected: Expected) -> Layout | None:
    rows = np.flatnonzero(sheet.filled.any(axis=1))
    columns = np.flatnonzero(sheet.filled.any(axis=0)).tolist()
    # Typed lines such as "A1 positive" and "A2 90%, strong".
    if len(columns) == 1 or (sheet.separator == "," and sheet.filled[rows, columns[1]].mean() < 0.5):
        lines = [",".join(filter(None, sheet.row(row))).partition(" ") for row in range(len(sheet.cells))]
        texts = pa.array([text for core, _, result in lines for text in (core.rstrip(":="), result)])
        sheet, columns = replace(Sheet.of(texts, 2), name=sheet.name), [0, 1]
    labels = sheet.texts(sheet.cells[rows, columns[0]])
    for cores in expected.cores.values():
        finder = CoreFinder(cores)
        # Results such as 1 or 5 can look like numbered cores, but they repeat.
        if len(columns) == 2 and 2 * len({finder.find(label) for label in labels} - {None}) > len(labels):
            block = CallBlock(sheet, rows, {"core": columns[0], "result": columns[1]})
            return Layout("a core and its result on each row", [block], [])
        shape = (1 + max(core.row for core in cores), 1 + max(core.column for core in cores))
        if (len(rows), len(columns)) == shape and rows[-1] - rows[0] < len(rows) and min(shape) > 1:
            blocks = [
                CallBlock(
                    sheet,
                    rows,
                    {"result": column},
                    cores=[f"{column_letters(row)}{number}" for row in range(len(rows))],
                )
                for number, column in enumerate(columns, start=1)
            ]
            return Layout("a grid, with its first row at the top", blocks, [])
    return None

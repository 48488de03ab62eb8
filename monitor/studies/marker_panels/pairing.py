"""Samples measured on two platforms, from one table or two."""

from dataclasses import replace

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.sheets.sheet import listed
from monitor.sheets.table import SheetTable
from monitor.studies.cohort.ids import read_patients
from monitor.studies.marker_panels.samples import (
    SampleColumns,
    Samples,
    casefolded,
    find_ids,
    read_markers,
    read_samples,
)


def read_stacked(table: SheetTable, columns: SampleColumns, platform: str) -> dict[str, Samples]:
    names = table.text(platform)
    number, keys = pd.factorize(casefolded(names))
    spelled = names[np.unique(number, return_index=True)[1]].tolist()
    if len(keys) != 2:
        raise InputError(f"The column {platform} must name two platforms, but has {listed(spelled)}.")
    columns = replace(columns, ignore=(*columns.ignore, platform))
    sides = read_pair(table.take(number == 0), table.take(number == 1), columns)
    return dict(zip(spelled, sides, strict=True))


def read_pair(first: SheetTable, second: SheetTable, columns: SampleColumns) -> tuple[Samples, Samples]:
    """The second table need not repeat the outcome."""
    _id_column(first, columns)
    id_column = _id_column(second, columns)
    one = read_samples(first, columns)
    columns = replace(columns, ignore=[name for name in columns.ignore if name in second])
    if columns.outcome in second and not second.missing(columns.outcome).all():
        return one, read_samples(second, columns, one.meaning)
    ids, (markers, values, _) = read_patients(second, id_column), read_markers(second, columns, id_column)
    outcome = pd.Index(ids).isin(one.ids[one.outcome])
    return one, Samples(ids, one.identified, markers, values, outcome, one.meaning)


def _id_column(table: SheetTable, columns: SampleColumns) -> str:
    if found := find_ids(table, columns)[0]:
        return found
    raise InputError(f"Measurements are paired by patient id. {table.no_column('patient')}")

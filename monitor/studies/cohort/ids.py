"""Patients' ids: which column holds them, and whether two files hold the same people."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from monitor.sheets.table import SheetTable
from monitor.studies.cohort.columns import folded
from monitor.studies.cohort.identifying import HOSPITAL_NUMBER

# The usual headers of each column, the likeliest first.
PATIENT = (
    "patient_id",
    "patient",
    "id",
    "pid",
    "subject_id",
    "subject",
    "study_id",
    "case_id",
    "case",
    "sample_id",
    "sample",
)
INTERVALS_PATIENT = ("id", *PATIENT)  # tables of intervals follow frailtypack, whose header is "id"
# In a table of markers, an id that went unnoticed would be taken for a marker, so ids are sought more widely.
# These match a header's `key`, the surest first. "ID1" is a gene, and is no match.
_ID = "(id|identifier|no|nr|num|number|code|name|barcode|ref)"
_PERSON = "(patient|subject|participant|donor|individual|person)"
SAMPLE_ID_PATTERN = re.compile(
    f"(sample|specimen|array|slide|block|core|biopsy|tumou?r){_ID}?|accession|barcode"
)
ID_PATTERNS = (
    re.compile(f"{_PERSON}|.{{0,20}}{_PERSON}.{{0,20}}{_ID}|(pat|pt|subj|case){_ID}|pid|usubjid"),
    HOSPITAL_NUMBER,
    re.compile("id|identifier|recordid|studyid|case"),
    SAMPLE_ID_PATTERN,
)
BEYOND_CHANCE = 1e-6
MOST_COMPARED = 50  # columns, in telling whether two files hold the same patients


def read_patients(table: SheetTable, name: str) -> NDArray:
    """Each row's patient, without the letter case and leading zeros that a spreadsheet may change."""
    ids = pd.Series(table.text(name), dtype=str).str.upper()
    return ids.str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True).to_numpy(object)


def same_patients(first: SheetTable, first_id: str, second: SheetTable, second_id: str) -> bool:
    """Whether equal ids in two files are the same people: some column agrees for them far beyond chance."""
    ids = read_patients(first, first_id), read_patients(second, second_id)
    _, own, other = np.intersect1d(*ids, return_indices=True)
    shared = [name for name in first.names if name != first_id and second.find(name) not in (None, second_id)]
    for name in shared[:MOST_COMPARED]:
        cells = np.append(comparable(first, name)[own], comparable(second, name)[other])
        ours, theirs = codes = pd.factorize(cells)[0].reshape(2, -1)
        chance = ((np.bincount(codes.ravel()) / codes.size) ** 2).sum()
        agreeing = int((ours == theirs).sum())
        if 2 * agreeing > len(own) and bdtrc(agreeing - 1, len(own), min(chance, 1)) < BEYOND_CHANCE:
            return True
    return False


def comparable(table: SheetTable, name: str) -> NDArray:
    """Cells in a form that saving the file again does not change."""
    text = pd.Series(folded(table.text(name, blank_ok=True)))
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float).round(2)
    return numbers.astype(object).fillna(text).to_numpy()

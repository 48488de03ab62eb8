"""Recognise a file's patients once the file is gone, without keeping anything that can be read back.

Patients are taken in blocks, in the order of their ids. A block's values in one column make one
digest, and only where they vary so much that they cannot be guessed from it.
"""

from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.sheets.table import SheetTable
from monitor.studies.cohort.ids import MOST_COMPARED, comparable, read_patients

# Patients. Small blocks survive dropped patients. Large ones let a grade or a status count, which stay as
# they are when the follow-up is brought up to date.
BLOCKS = (12, 48)
FEWEST_BITS = 38  # in a block's values: ten different ones among twelve
MOST_PATIENTS = 1200


def fingerprint(tables: Sequence[SheetTable], id_column: str, patients: Collection[str]) -> list[str]:
    """Of `patients`, whose rows are among the tables'."""
    values = pd.concat([_first_rows(table, id_column) for table in tables])
    return sorted({digest for block in _blocks(values, patients) for digest in _digests(block)})


def recognises(
    digests: Collection[str], patients: Collection[str], table: SheetTable, id_column: str
) -> bool | None:
    """Whether the table's patients are those fingerprinted. None if they share too few ids to tell."""
    blocks = _blocks(_first_rows(table, id_column), patients)
    found = {digest for block in blocks for digest in _digests(block)}
    return not found.isdisjoint(digests) if found and digests else None


def _first_rows(table: SheetTable, id_column: str) -> pd.DataFrame:
    names = [name for name in table.names if name != id_column][:MOST_COMPARED]
    values = pd.DataFrame({name: comparable(table, name) for name in names}, read_patients(table, id_column))
    return values[~values.index.duplicated()]


def _blocks(values: pd.DataFrame, patients: Collection[str]) -> Iterator[pd.DataFrame]:
    """Those of the patients' blocks that `values` holds whole."""
    ordered = sorted(patients, key=lambda patient: (len(patient), patient))[:MOST_PATIENTS]
    present = set(values.index)
    for size in BLOCKS:
        for start in range(0, len(ordered) - size + 1, size):
            block = ordered[start : start + size]
            if present.issuperset(block):
                yield values.loc[block]


def _digests(block: pd.DataFrame) -> Iterator[str]:
    for column in block.to_numpy(object).T:
        if _bits(column) >= FEWEST_BITS:
            text = "\t".join(map(str, [*block.index, *column]))
            yield sha256(text.encode()).hexdigest()[:16]


def _bits(values: NDArray) -> float:
    """How hard they are to guess. Zero for a pattern, which unrelated files can have too."""
    codes = pd.factorize(values)[0]
    counts = np.bincount(codes)
    steps = set(pairwise(codes.tolist()))
    in_runs_or_turns = len(counts) <= len(values) / 2 and len(steps) < 2 * len(counts)
    if in_runs_or_turns or pd.Index(values).is_monotonic_increasing:  # as serial numbers are
        return 0
    return float(-counts @ np.log2(counts / len(values)))

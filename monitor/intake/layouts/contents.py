"""What the cells of a column can be, when its header does not say."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.intake.layouts.known import Known
from monitor.intake.markers import Marker
from monitor.intake.presets import PRESETS
from monitor.intake.spellings import Statement, Unreadable, read_statement
from monitor.sheets.sheet import CellIndices, Sheet

SAMPLED_CELLS = 10_000
TRIED_PER_COLUMN = 24
MOST_TRIED = 1000  # different texts in a lab's upload, which is answered while the lab waits
LONGEST_IN_OWN_WORDS = 60
LONGEST_CORE = 20
SMALL_NUMBER = re.compile(r"\d\d?(?:\.\d{1,20})?%?")
LEAST_AGREEMENT = 0.4  # rank correlation; readers of the same cases rarely fall below it
ANY_MARKER = Marker(name="any")
# Results of some ready-made marker, but as likely to fill a column of remarks.
EVERYDAY_WORDS = re.compile(r"[a-z]|(ab)?normal|present|absent|expressed|null", re.IGNORECASE)
# Results, but also what an age, a size or a tick looks like.
NUMBER_OR_TICK = re.compile(r"[\d.,% -]*|yes|no|true|false", re.IGNORECASE)


class Sample:
    """Some rows from all over a table."""

    def __init__(self, sheet: Sheet, rows: CellIndices, known: Known) -> None:
        self.known = known
        enough = min(200, max(5, SAMPLED_CELLS // sheet.cells.shape[1]))
        used, self.cells = np.unique(sheet.cells[rows[:: 1 + len(rows) // enough]], return_inverse=True)
        self.texts = sheet.texts(used)
        self.filled = np.array([bool(text) for text in self.texts], bool)[self.cells].sum(axis=0)

    def values(self, column: int) -> list[str]:
        return [self.texts[code] for code in self.cells[:, column] if self.texts[code]]

    def holds_calls(self, column: int) -> bool:
        """A fair part of its cells can be results: a few slips do not drop a column."""
        return share(self.values(column), lambda text: may_be_call(text, self.known)) >= 1 / 3

    def holds_words(self, column: int) -> bool:
        """Its cells are results and could be nothing else, such as "positive" or "2+"."""
        if "Y" in map(str.upper, self.values(column)):  # then N is no, and not negative
            return False
        return share(self.values(column), lambda text: _is_worded_call(text, self.known)) >= 1 / 5

    def all_no(self, column: int) -> bool:
        """A column of N alone is likelier to be a tick than a stain."""
        return set(map(str.upper, self.values(column))) == {"N"}

    def holds_codes(self, column: int) -> bool:
        return {text.removesuffix(".0") for text in self.values(column)} <= {"0", "1", "NA"}

    def holds_cores(self, column: int) -> bool:
        """Results such as 1 or 5 can look like numbered cores, but they repeat."""
        values = self.values(column)
        if sum(len(text) <= LONGEST_CORE for text in values) < len(values) / 2:
            return False
        for slide in self.known.slides:
            cores = list(filter(None, map(slide.find, values)))
            if 3 * len(cores) >= 2 * len(values) and 2 * len(set(cores)) > min(
                len(values), len(slide.labels)
            ):
                return True
        return False

    def disagreeing(self, columns: Sequence[int], among: Sequence[int]) -> list[int]:
        """Those of `columns` whose numbers do not rise and fall with the others', as a reader's would."""
        numbers = pd.to_numeric([text.replace(",", ".").rstrip("% ") for text in self.texts], errors="coerce")
        ranks = pd.DataFrame(np.asarray(numbers, float)[self.cells[:, among]], columns=among).rank(pct=True)
        ranks -= ranks.mean()
        own = ranks[list(columns)]
        with np.errstate(invalid="ignore", divide="ignore"):  # a column of one value agrees with nothing
            agreement = own.corrwith(own.rsub(ranks.sum(axis=1), axis=0))
        return [column for column in columns if not agreement[column] >= LEAST_AGREEMENT]


def share(texts: Sequence[str], test: Callable[[str], bool]) -> float:
    """Of the cells that hold one of the commonest texts, those that pass."""
    counts = dict(Counter(texts).most_common(TRIED_PER_COLUMN))
    return sum(count for text, count in counts.items() if test(text)) / max(sum(counts.values()), 1)


def _is_worded_call(text: str, known: Known) -> bool:
    return not NUMBER_OR_TICK.fullmatch(text) and may_be_call(text, known)


def may_be_call(text: str, known: Known) -> bool:
    if SMALL_NUMBER.fullmatch(text):
        return True
    if text not in known.tried:
        if known.slides and len(known.tried) == MOST_TRIED:
            raise InputError(
                "This file has too much besides its results to find them. "
                'Head their columns "Core" and "Result", and delete other columns and sheets.'
            )
        known.tried[text] = _is_readable(text, known)
    return known.tried[text]


def _is_readable(text: str, known: Known) -> bool:
    markers = [ANY_MARKER]
    if len(text) <= LONGEST_IN_OWN_WORDS:
        markers += known.markers.values()
    if len(text) <= LONGEST_IN_OWN_WORDS and not EVERYDAY_WORDS.fullmatch(text):
        markers += [PRESETS[name] for name in ("HER2", "MLH1", "p53", "PD-L1 TPS", "PD-L1 CPS")]
    for marker in markers:
        try:
            if read_statement(text, marker) != Statement():
                return True
        except Unreadable:
            continue
    return False

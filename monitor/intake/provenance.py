"""Whether a lab's file is for the round and the lab of the page that it was sent to.

A Round or Lab column, as our template has, must agree with the page. A title or a file's name counts only
where there is no such column, and refuses the file only if it clearly names another round or lab.
"""

import re
from collections.abc import Callable
from itertools import islice

from monitor.errors import Problem
from monitor.intake.expected import Expected, label_parts
from monitor.intake.layouts.blocks import SheetCalls
from monitor.intake.layouts.known import LAB_IN_TEXT, ROUND_IN_TEXT, Known, shape
from monitor.intake.layouts.layout import Layout
from monitor.intake.layouts.roles import is_loose
from monitor.sheets.sheet import clean, key, quote

MOST_NAMES = 100  # of other rounds or labs; these are enough to show that it is the wrong file


class Provenance:
    def __init__(self, expected: Expected) -> None:
        self.expected = expected
        self.problems: list[Problem] = []
        self.notes: list[str] = []

    def check_columns(self, sheet_calls: SheetCalls) -> None:
        self._check_column(sheet_calls, "round", self._is_our_round, self._other_round)
        self._check_column(sheet_calls, "lab", self._is_our_lab, self._other_lab)

    def _check_column(
        self,
        sheet_calls: SheetCalls,
        role: str,
        is_ours: Callable[[str], bool],
        refusal: Callable[[str], str],
    ) -> None:
        names = sheet_calls.column(role)
        others = (name for name in names.values if name and not is_ours(name))
        wrong = names.where(set(islice(others, MOST_NAMES)).__contains__)
        self.problems += sheet_calls.problems(wrong, role, lambda index: refusal(names.at(index)))

    def check_titles(self, layout: Layout, file: str, known: Known) -> None:
        outside = {
            "the title": layout.title_text,
            "the sheet's name": layout.sheet.name,
            "the file's name": file,
        }
        if not layout.blocks[0].has("round"):
            if line := layout.stated("round"):
                self._check_round(*line, text=line[1], where="the title")
            for where, text in () if line else outside.items():
                if match := ROUND_IN_TEXT.search(text):
                    self._check_round(match["word"], match["name"], text, where)
                elif self._is_other_round(name := known.without_markers(text)):
                    self.problems.append(Problem(self._other_round(name), where))
        for where, text in () if layout.blocks[0].has("lab") else outside.items():
            # "Lab 2" may be a room. One that is written like our codes is a code.
            code = match["name"] if (match := LAB_IN_TEXT.search(text)) else ""
            is_code = len(code) == len(self.expected.lab) > 1 and shape(code) == shape(self.expected.lab)
            if is_code and not self._is_our_lab(code):
                self.problems.append(Problem(self._other_lab(code), where))
        if (line := layout.stated("lab")) and not self._is_our_lab(line[1]):
            # A lab may give its name or a reader's there. Only another code is sure to be wrong.
            is_code = line[1].isdecimal() or (
                "#" in shape(line[1]) and shape(line[1]) == shape(self.expected.lab)
            )
            if is_code and not is_loose(line[0], "lab"):
                self.problems.append(Problem(self._other_lab(line[1]), "the title"))

    def _check_round(self, word: str, given: str, text: str, where: str) -> None:
        ours = label_parts(self.expected.round)
        parts = label_parts(given)
        # A name can go on past the point where one that nobody knows would be taken to end.
        if (len(ours) > len(parts) and " ".join(ours) in " ".join(label_parts(text))) or self._is_our_round(
            given
        ):
            return
        exists = any(_names(given, other) for other in self.expected.other_rounds)
        overlaps = set(parts) <= set(ours) or parts[: len(ours)] == ours
        if exists or (key(word).startswith("round") and not overlaps):
            self.problems.append(Problem(self._other_round(given), where))
        else:
            self.notes.append(
                f"{where.capitalize()} says {quote(f'{word} {given}')}, which is not the name of a round. "
                f"The results were taken to be for round {quote(self.expected.round)}."
            )

    def _is_other_round(self, text: str) -> bool:
        """Its whole name. A short number alone may count anything."""
        parts = label_parts(text)
        is_name = len("".join(parts)) > 3 and not self._is_our_round(text)
        return is_name and parts in map(label_parts, self.expected.other_rounds)

    def _is_our_round(self, given: str) -> bool:
        if given == clean(self.expected.round):
            return True
        return given not in map(clean, self.expected.other_rounds) and _names(given, self.expected.round)

    def _is_our_lab(self, given: str) -> bool:
        """A spreadsheet turns 007 into 7."""
        names = filter(None, map(clean, (self.expected.lab, self.expected.lab_name)))
        return any(key(given) == key(name) or label_parts(given) == label_parts(name) for name in names)

    def _other_round(self, given: str) -> str:
        return (
            f"These results are for round {quote(given)}, but this is {quote(self.expected.round)}. "
            "Choose this round's file, or correct the name."
        )

    def _other_lab(self, given: str) -> str:
        code = self.expected.lab
        return f"These results are for lab {quote(given)}, but your code is {code}. Correct the code."


def _names(given: str, name: str) -> bool:
    """Both 12 and Round 12 name "Round 12 (spring)", but 2027 does not name 2027-A."""
    without_remark = re.split(r"[(:,]| - ", name)[0]
    return label_parts(given) in (label_parts(clean(name)), label_parts(without_remark))

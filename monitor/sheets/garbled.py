"""Text that was read in another encoding than it was saved in."""

# ruff: noqa: RUF001

import re
from typing import TextIO

from monitor.errors import InputError, Problem
from monitor.sheets.sheet import quote

SMALL = "[a-zß-öø-ÿ]"
LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
SHOWN_AROUND = 15  # characters on each side

LOST = re.compile("\ufffd")
# Nearly any bytes are valid Windows-1252, but those of a Mac or of another alphabet give no Western writing.
NOT_WESTERN = re.compile(
    rf"""(?=[^\0-\x7f]) (?:
        [\ufffdƒˆ‰‹›˜¨¯¸¤¦¬¡¿‚ŸŠšŽžÐðÝýÞþ]              # hardly used: ZŸrich
      | (?<={SMALL}) [À-ÖØ-ÞŒ]                          # a capital after a small letter: MaryÕs
      | (?<!{LETTER}) [Á-ÄÆÇÊ-ÖØ-Þ] (?!{LETTER})        # or alone: 50Ê%
      | [À-ÖØ-öø-ÿ]{{4}}                                # nothing but accents: Ìîñêâà
      | (?<={LETTER}) [^À-ÿœŒ’´·–—°®…\xa0\xad] {LETTER} # a sign inside a word: H™pital
      | (?<={LETTER}) [–—] {SMALL}                      # Coru–a
      | (?<={SMALL}) [‡—] (?!\w)                        # at its end: Bogot‡
      | (?<!\w) [€…†‡£¥®©²³¹¼½¾] {SMALL}                # or at its start: …rebro
      | (?<={LETTER}) (?<!\b[CcDdIJjLlMmNnSsTt]) (?<!qu|ll|nt) ’ (?![st]\b|ll\b|[rv]e\b) {SMALL}  # Garc’a
      | œ (?![uidst]) | ç [b-df-np-tv-z]                # Cancœn, çvila
      | [²³] \d                                         # a Mac's ≤1 and ≥1
    )""",
    re.VERBOSE,
)


def refuse_garbled(text: TextIO, signs: re.Pattern[str]) -> None:
    text.seek(0)
    for row, line in enumerate(text, start=1):
        if not line.isascii() and (found := signs.search(line)):
            around = line[max(0, found.start() - SHOWN_AROUND) : found.end() + SHOWN_AROUND].strip()
            message = (
                f"{quote(around)} seems garbled: the file's encoding does not say which accents and signs "
                'it holds. Save it again as "CSV UTF-8" or as xlsx.'
            )
            raise InputError(Problem(message, f"row {row}"))

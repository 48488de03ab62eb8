"""Text that was read in another encoding than it was saved in."""

# ruff: noqa: RUF001

import re
from typing import TextIO

from monitor.errors import InputError, Problem
from monitor.sheets.sheet import quote

SMALL = "[a-zß-öø-ÿ]"
LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
VOWEL = "[AEIOUYaeiouyÀ-ÆÈ-ÏÒ-ÖØ-Ýà-æè-ïò-öø-ý]"
SHOWN_AROUND = 15  # characters on each side

LOST = re.compile("\ufffd")
# Nearly any bytes are valid Windows-1252, but those of a Mac or of another alphabet give no Western writing.
# One match refuses a whole file, so whatever a person might have typed is let through: weak—repeat, BOND™III.
NOT_WESTERN = re.compile(
    rf"""(?=[^\0-\x7f]) (?:
        [\ufffdƒˆ˜¨¯¸]                                      # hardly used: ƒvry
      | [ÂÃ][¡-º¼-¿] | â€                                   # UTF-8: ZÃ¼rich
      | [À-ÖØ-öø-ÿ]{{5}}                                    # nothing but accents: Ìîñêâà
      | (?<={SMALL}) (?<!\b[hnt]) [À-ÖØ-Þ] (?!{LETTER}{{2}}) # a capital ends a word: MaryÕs, but Tír na nÓg
      | (?<={SMALL}) [ÕŒŠŽŸ] | (?<={LETTER}) [ŒŠŽŸ] {SMALL} # or is inside it: QuŽbec, ZŸrich
      | (?<!{LETTER}) [ÂÃÊÐÑÒÔÕ] (?!{LETTER})               # or is no word: 50Ê%
      | (?<!{VOWEL}) [šž] (?!{VOWEL})                       # a consonant for a vowel: Malmš, but Košice
      | (?<={LETTER}) [‰‹›§¼¾³¹] {SMALL}                    # a sign for a letter: S‹o
      | (?<={LETTER}) [‡¿]                                  # Bogot‡, Troms¿
      | (?<={LETTER}) (?<!{LETTER}{{4}}) ™ {SMALL}          # H™pital
      | (?<=[aeiou]) – [aeo] {SMALL}{{0,2}} \b              # Coru–a
      | (?<={LETTER}) — [ns] \b | (?<=\b[CGLM]) — {SMALL}   # Le—n, C—rdoba
      | (?<={LETTER}) (?<!\b[CcDdJjLlMmNnSsTt]) (?<!qu) ’ (?:[ao]s?\b|nic|guez)  # Garc’a, but l’os
      | œ [lns] \b | (?<!{LETTER}) ç [b-df-np-tv-z]         # Cancœn, çvila
      | (?<={LETTER}) þ (?!{VOWEL}|[jrv])                   # Turkish: Muþ, but Alþingi
      | (?<!\d) [²³] \d | ¡C \b                             # a Mac's ≤1, ≥1 and °C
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

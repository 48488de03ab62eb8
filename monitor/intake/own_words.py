"""A marker's own words for its results. They win over the general ones: a lost MLH1 is no lost core."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_lowercase

from monitor.intake.letters import letters
from monitor.intake.markers import NEGATIVE, POSITIVE, UNINTERPRETABLE, Marker
from monitor.intake.presets import HER2_GRADES, HER2_GRADES_WITH_ULTRALOW, REPAIR_PROTEINS, antigen


@dataclass(frozen=True)
class Word:
    """What a word says. One with no field set is only passed over."""

    call: int | None = None
    grade: int | None = None
    under_first_cutoff: bool = False
    unclear: bool = False
    alone: bool = False  # whether it means this only as a whole entry, as "present" does


PASSED_OVER = Word()
GENERAL_WORDS = ("negative", "positive")
GENERAL_INITIALS = {"n": NEGATIVE, "p": POSITIVE, "u": UNINTERPRETABLE}

REPAIR_WORDS = {
    **dict.fromkeys(("lost", "loss", "complete loss", "deficient", "dmmr", "abnormal"), Word(NEGATIVE)),
    **dict.fromkeys(("retained", "intact", "preserved", "no loss", "proficient", "pmmr"), Word(POSITIVE)),
    **dict.fromkeys(("normal", "present", "expressed"), Word(POSITIVE, alone=True)),
    "absent": Word(NEGATIVE, alone=True),
    **dict.fromkeys(("no internal control", "internal control negative"), Word(UNINTERPRETABLE)),
    **dict.fromkeys(("tumour lost", "tumor lost", "loss of tumour", "loss of tumor"), Word(unclear=True)),
    **dict.fromkeys(("expression", "protein"), PASSED_OVER),
}
P53_PATTERNS = {
    "wild type": ("wild type", "wt", "normal"),
    "overexpression": ("overexpression", "over expression", "overexpressed", "over expressed", "oe"),
    "null": ("null", "null type", "complete absence", "completely absent"),
    "cytoplasmic": ("cytoplasmic", "cyto"),
}
P53_ABNORMAL = ("abnormal", "aberrant", "mutant", "mutant type", "mutation type")


def is_her2(marker: Marker) -> bool:
    return antigen(marker.name) == "HER2" and marker.grades in (HER2_GRADES, HER2_GRADES_WITH_ULTRALOW)


def always_counted(marker: Marker) -> bool:
    """Whether a bare 1 is an amount even with no other number beside it, and not the code for positive."""
    in_percent = marker.scale == "percent" and antigen(marker.name) in ("Ki-67", "PD-L1")
    return in_percent or marker.scale == "number"


def initials(marker: Marker) -> str:
    """The letters that stand for the two sides of a lone cut-off, lower side first. Empty if none will do."""
    if len(marker.cutoffs) > 1 or marker.scale == "nominal":
        return ""
    words = [word.casefold() for word in marker.words]
    firsts = "".join(word[0] for word in words)
    for level, word in enumerate(words):
        if word[0] not in ascii_lowercase or GENERAL_INITIALS.get(word[0], level) != level:
            return ""
        # In the grid, a word's second letter would fill the next core.
        if word[1:2] in (*firsts, "u"):
            return ""
    return firsts if firsts[0] != firsts[1] else ""


@lru_cache(maxsize=256)
def own_words(marker: Marker) -> Mapping[str, Word]:
    """In lower case. What the definition spells out has the last word."""
    grades = {
        grade.casefold(): Word(grade=place) for place, grade in enumerate(marker.grades) if grade[0].isalpha()
    }
    return _of_antigen(marker) | _of_sides(marker) | grades


def _of_sides(marker: Marker) -> dict[str, Word]:
    if len(marker.cutoffs) > 1 or (marker.words == GENERAL_WORDS and marker.scale != "nominal"):
        return {}
    words = {}
    for level, word in enumerate(marker.words):
        initial = word[0].casefold()
        if initials(marker):
            words[initial] = Word(level, alone=True)
        elif initial != "u" and GENERAL_INITIALS.get(initial, level) != level:
            words[initial] = Word(unclear=True, alone=True)
    return words | {word.casefold(): Word(level) for level, word in enumerate(marker.words)}


def _of_antigen(marker: Marker) -> dict[str, Word]:
    stained = antigen(marker.name)
    if is_her2(marker):
        # Where 0+ is no grade of its own, it is a part of 0.
        ultralow = marker.grades.index("0+") if "0+" in marker.grades else 0
        return {"null": Word(grade=0), "ultra low": Word(grade=ultralow)}
    if stained in REPAIR_PROTEINS and not marker.grades and len(marker.cutoffs) == 1:
        return REPAIR_WORDS
    if stained == "p53" and marker.scale == "nominal":
        return _of_p53(marker)
    if stained == "PD-L1" and marker.scale == "number":
        return {"cps": PASSED_OVER}
    if stained == "PD-L1" and marker.scale == "percent":
        # A negative TPS is under 1%. A negative CPS may be under 1 or under 10, by the tumour.
        under_one = marker.cutoffs[0].threshold == 1 and len(marker.cutoffs) > 1
        negatives = ("negative", "neg", "n") if under_one else ()
        return {"tps": PASSED_OVER} | dict.fromkeys(negatives, Word(under_first_cutoff=True, alone=True))
    return {}


def _of_p53(marker: Marker) -> dict[str, Word]:
    words = dict.fromkeys(("pattern", "expression"), PASSED_OVER)
    words |= dict.fromkeys(P53_ABNORMAL, Word(POSITIVE))
    places = {letters(grade): place for place, grade in enumerate(marker.grades)}
    for pattern, spellings in P53_PATTERNS.items():
        if letters(pattern) in places:
            words |= dict.fromkeys(spellings, Word(grade=places[letters(pattern)]))
    return words

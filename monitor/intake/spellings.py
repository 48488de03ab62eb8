"""What the text of a call states, before it is held against the marker's cut-offs."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from monitor.intake.markers import NEGATIVE, POSITIVE, UNINTERPRETABLE, Marker
from monitor.intake.own_words import Word, is_her2, own_words
from monitor.intake.presets import OTHER_NAMES, antigen, usual_name

LONGEST_CALL = 200
OPEN = 1e-9
NOT_GIVEN = re.compile(
    r"[\[(]?(?:|na|#?n/a|nan|null|\.|nd|nr|unknown"
    r"|not (?:done|evaluated|reported|available|applicable|performed|tested|assessed|recorded))[\])]?",
    re.IGNORECASE,
)
INTENSITIES = ("no staining", "weak", "moderate", "strong")


class Unreadable(ValueError):
    """The message follows the quoted text, and gives the remedy."""


class Span(NamedTuple):
    """Closed at both ends; an open end is moved just inside."""

    low: float
    high: float

    def within(self, other: "Span") -> "Span | None":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Span(low, high) if low <= high else None


def below(value: float) -> float:
    return value - OPEN


@dataclass
class Statement:
    call: int | None = None
    low_positive: bool | None = None
    percent: Span | None = None
    intensity: float | None = None
    proportion: int | None = None  # Allred's, from 0 to 5
    allred: Span | None = None
    h_score: Span | None = None
    grade: Span | None = None
    score: Span | None = None  # on a numeric scale, or one that the text does not name
    bare: Span | None = None  # a number with nothing to say what it is

    def state(self, what: str, value: object) -> None:
        if getattr(self, what) not in (None, value):
            raise Unreadable("says two different things. Keep the one that is right.")
        setattr(self, what, value)


NUMBER = r"(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e[+-]?\d{1,2})?"
SPAN = rf"(?:(?:[<>]=?|~) ?)?{NUMBER}(?: ?%? ?(?:-|to) ?<? ?{NUMBER})?"
INTENSITY = r"(?:weak|mild|faint|moderate|mod|intermediate|medium|strong|intense)(?:ly)?"
INTENSITY_BY_START = {"we": 1, "mi": 1, "fa": 1, "mo": 2, "me": 2, "inter": 2, "st": 3, "inten": 3}
REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("[−–—‐]", "-"),  # noqa: RUF001
        (r"≤|=<|\b(?:up to|at most)\b", "<="),
        (r"≥|=>|\bat least\b", ">="),
        (r"\b(?:less than|under|below)\b", "<"),
        (r"\b(?:more than|greater than|over|above)\b", ">"),
        (r"(?<![a-z])(?:per ?cent|pct)\b", "%"),
        (rf"(?<![\d.,])({NUMBER} ?%?) or (?:more|greater|higher)\b", r">=\1"),
        (rf"(?<![\d.,])({NUMBER} ?%?) or (?:less|fewer|lower)\b", r"<=\1"),
        # Both ends given apart, as in ">=1% and <50%".
        (rf"(>=? ?{NUMBER} ?%?)[ ,]*(?:and|but|to|-)? ?(?:<=|(<))", r"\1-\2"),
        (rf">= ?(?={NUMBER} ?%?-)", ""),
    )
]
TOKENS = {
    "uninterpretable": (
        r"(?:u|ui|n/?e|qns|unsat(?:isfactory)?|uninterp(?:retable)?|unevaluable|unscorable|indeterminate"
        r"|(?:not|non)[ -]?(?:interpretable|evaluable|assessable|scorable)|cannot be (?:determined|assessed)"
        r"|(?:no|insufficient|inadequate) (?:invasive )?(?:tumou?r|tissue|core|carcinoma|cancer)"
        r"|(?:core|tissue|section) (?:is |was )?(?:lost|loss)|(?:lost|loss of) (?:core|tissue|section)"
        r"|inadequate|insufficient|missing|lost|folded|detached)\b"
    ),
    "low_positive": r"low[ -]?pos(?:itive)?\b|pos(?:itive)?[ ,(]+low\b",
    "positive": r"(?:p|pos|positi(?:ve|f|vo|v)|yes|true)\b|\+ve\b",
    "negative": r"(?:n|neg|n[eé]gati(?:ve|f|vo|v)|no(?: staining)?|false)\b|-ve\b",
    "equivocal": r"(?:equivocal|borderline)\b",
    "allred_sum": r"(?:allred[ a-z:=-]{0,10})?\d ?\+ ?\d(?![\d%]|[.,]\d| ?[%-])(?: ?= ?\d+)?(?: ?/ ?8)?",
    "allred": rf"allred[ a-z:=-]{{0,10}}{SPAN}(?: ?/ ?8)?|\d ?/ ?8\b",
    "h_score": rf"h(?:[ -]?score)?[ :=-]*{SPAN}(?: ?/ ?300)?|{SPAN} ?(?:h(?:[ -]?score)?\b|/ ?300\b)",
    "percent": rf"{SPAN} ?%",
    "intensity": (
        rf"intensity[ :=]*(?:{SPAN}\+?|\+{{1,3}}|(?:none|absent|neg(?:ative)?)\b)"
        rf"|{INTENSITY}(?: ?(?:-|/|to) ?{INTENSITY})?\b"
    ),
    "pluses": r"(?:score[ :=]*)?(?:\d(?:\+? ?(?:-|/|to) ?\d)? ?\+(?!\+)|\+{2,3}(?!\+))",
    "score": rf"score[ :=]*{SPAN}",
    "bare": SPAN,
    "sign": r"[+-](?![\d+])",
    "filler": (
        r"[ ,;:()/=.]+|(?:of|in|the|with|and|cells?|nuclei|nuclear|staining|stained|tumou?r|core|tissue"
        r"|present|seen|intensity|ihc|grade|score|allred|(?:focal|diffuse)(?:ly)?)\b"
    ),
}
TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in TOKENS.items()))
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
DATE = re.compile(rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}( [\d:]+)?|\d\d?[-. ]+{MONTH}([- ]\d+)?|{MONTH}[- ]\d+")


GRADE_RANGE = re.compile(r" to |[-–/]")
GRADES_IN_TOKEN = re.compile(r"\d\+?")


def not_given(text: str) -> bool:
    return NOT_GIVEN.fullmatch(text) is not None


def is_blank(text: str, marker: Marker) -> bool:
    """A database writes "null" for a blank, but of p53 and HER2 it is a result."""
    return not_given(text) and text.casefold() not in own_words(marker)


def read_statement(text: str, marker: Marker) -> Statement:
    if len(text) > LONGEST_CALL:
        raise Unreadable(f"is longer than {LONGEST_CALL} characters. Give only the result.")
    statement = Statement()
    whole_entry = own_words(marker).get(text.casefold().strip())
    if whole_entry and whole_entry.alone:
        return Statement(**_own_meaning(whole_entry, marker))
    for part in text.casefold().split(";"):
        part = part.strip()
        if grades := _whole_grades(part, marker):
            statement.state("grade", grades)
        elif DATE.fullmatch(part):
            raise Unreadable(
                "is a date: the spreadsheet probably made it out of a range such as 1-10. "
                "Type the range again with a percent sign (1-10%)."
            )
        elif (word := own_words(marker).get(part)) and word.alone and word.call is not None:
            statement.state("call", word.call)
        else:
            _read_part(_tidy(part, marker), marker, statement)
    return statement


def _whole_grades(part: str, marker: Marker) -> Span | None:
    """A part that is just a grade's label, or on an ordered scale two of them."""
    if not marker.grades:
        return None
    places = {grade.casefold().replace(" ", ""): place for place, grade in enumerate(marker.grades)}
    for label in (part, part.removeprefix("score")):
        if (place := places.get(label.replace(" ", ""))) is not None:
            return Span(place, place)
    ends = [places.get(end.replace(" ", ""), -1) for end in GRADE_RANGE.split(part)]
    if marker.scale == "ordinal" and len(ends) == 2 and 0 <= ends[0] <= ends[1]:
        return Span(*ends)
    return None


def _tidy(part: str, marker: Marker) -> str:
    if not part.strip("0123456789.%"):  # Most distinct texts are plain percentages.
        return part
    for name in _names_of(marker.name):
        if name in part:
            part = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", " ", part)
    return _rewritten(part)


@lru_cache(maxsize=256)
def _names_of(marker: str) -> list[str]:
    """Those that an entry may repeat, longest first. "HER2 ultralow" is left, since it is a result too."""
    usual = antigen(marker) or marker
    names = {usual, *OTHER_NAMES.get(usual, ()), *([] if usual_name(marker) else [marker])}
    return sorted((name.casefold() for name in names if len(name) > 1), key=len, reverse=True)


def _rewritten(text: str) -> str:
    for pattern, replacement in REWRITES:
        text = pattern.sub(replacement, text)
    return text


@lru_cache(maxsize=256)
def _own_patterns(marker: Marker) -> list[tuple[re.Pattern[str], Word]]:
    """Longest first. A space or a hyphen inside a phrase may be either, or left out."""
    patterns = []
    for phrase, word in sorted(own_words(marker).items(), key=lambda one: len(one[0]), reverse=True):
        if not word.alone:
            pieces = map(re.escape, re.split("[ -]+", _rewritten(phrase)))
            patterns.append((re.compile("[ -]*".join(pieces) + "(?![a-z])"), word))
    return patterns


class _Token(NamedTuple):
    kind: str  # a key of TOKENS, or "own"
    text: str
    word: Word | None = None


def _token_at(part: str, position: int, marker: Marker) -> _Token:
    """The marker's own word, unless a general phrase is longer, as "lost core" is."""
    general = TOKEN.match(part, position)
    for pattern, word in _own_patterns(marker):
        own = pattern.match(part, position)
        if own and (general is None or own.end() >= general.end()):
            return _Token("filler" if word == Word() else "own", own[0], word)
    if general is None or general.lastgroup is None:
        raise Unreadable(f"is not understood. {how_to_write(marker)}")
    return _Token(general.lastgroup, general[0])


def _read_part(part: str, marker: Marker, statement: Statement) -> None:
    tokens = []
    position = 0
    while position < len(part):
        token = _token_at(part, position, marker)
        if token.kind != "filler":
            tokens.append(token)
        position += len(token.text)
    after_name = part.startswith(" ")  # `_tidy` left a space for it
    for order, token in enumerate(tokens):
        # A dash, as in "positive - 90%" or "MLH1-retained", and no minus sign.
        if token.text == "-" and order < len(tokens) - 1 and (order > 0 or (after_name and tokens[1].word)):
            continue
        meaning = _own_meaning(token.word, marker) if token.word else _meaning(token.kind, token.text, marker)
        for what, value in meaning.items():
            statement.state(what, value)


def _own_meaning(word: Word, marker: Marker) -> dict[str, Any]:
    if word.unclear:
        raise Unreadable(f"could mean two things for {marker.name}. {how_to_write(marker)}")
    if word.grade is not None:
        return {"grade": Span(word.grade, word.grade)}
    if word.under_first_cutoff:
        return {"percent": Span(0, below(marker.cutoffs[0].threshold))}
    return {"call": word.call}


def _meaning(kind: str, token: str, marker: Marker) -> dict[str, Any]:
    match kind:
        case "uninterpretable":
            return {"call": UNINTERPRETABLE}
        # A p53 stain that is negative may be wild type or null.
        case "low_positive" | "positive" | "negative" | "sign" if marker.scale == "nominal":
            raise Unreadable(f"does not say which result of {marker.name} it is. {how_to_write(marker)}")
        case "low_positive":
            return {"call": POSITIVE, "low_positive": True}
        case "positive" | "negative" | "sign":
            return {"call": POSITIVE if kind == "positive" or token == "+" else NEGATIVE}
        case "equivocal" if is_her2(marker):
            return {"grade": Span(marker.grades.index("2+"), marker.grades.index("2+"))}
        case "equivocal":
            raise Unreadable(f"is not a result for {marker.name}. {how_to_write(marker)}")
        case "allred_sum":
            return _allred_sum(token)
        case "pluses" if marker.scale == "ordinal":
            return _pluses(token, marker)
        case "intensity" | "pluses":
            return {"intensity": _intensity(token)}
    return {kind: _span(token)}


def _pluses(token: str, marker: Marker) -> dict[str, Any]:
    """On most scales 2 and 2+ are one grade, but a scale can have both 0 and 0+."""
    score = _span(token)
    if len(set(marker.grade_steps)) == len(marker.grades):
        return {"score": score}
    places = {grade.rstrip("+"): place for place, grade in enumerate(marker.grades)}
    places |= {grade: place for place, grade in enumerate(marker.grades)}
    ends = [places.get(end, -1) for end in GRADES_IN_TOKEN.findall(token.replace(" ", ""))]
    return {"grade": Span(min(ends), max(ends))} if ends and -1 not in ends else {"score": score}


def _span(token: str) -> Span:
    token = re.sub(r"/ ?(8|300)$", "", token)
    numbers = [float(number.replace(",", ".")) for number in re.findall(NUMBER, token)] or [token.count("+")]
    first, last = numbers[0], numbers[-1]
    if first > last:
        raise Unreadable("is a range that runs backwards. Put the lower number first.")
    if len(numbers) == 2:
        return Span(first + OPEN * _is_open(token, ">"), below(last) if _is_open(token, "<") else last)
    if "<" in token:
        return Span(0, below(first) if _is_open(token, "<") else first)
    if ">" in token:
        return Span(first + OPEN * _is_open(token, ">"), math.inf)
    return Span(first, first)


def _is_open(token: str, sign: str) -> bool:
    return sign in token and f"{sign}=" not in token


def _intensity(token: str) -> float:
    if re.search(r"[\d+]", token):
        low, high = _span(token)
        if high > 3:
            raise Unreadable("has an intensity above 3. Write 0 to 3, or weak, moderate or strong.")
        return (low + high) / 2
    words = re.findall(INTENSITY, token)
    grades = [
        grade for word in words for start, grade in INTENSITY_BY_START.items() if word.startswith(start)
    ]
    return sum(grades) / len(grades) if grades else 0


def _allred_sum(token: str) -> dict[str, Any]:
    proportion, intensity, *total = map(int, re.findall(r"\d+", re.sub(r"/ ?8$", "", token)))
    if proportion > 5 or intensity > 3 or (proportion == 0) != (intensity == 0):
        raise Unreadable(
            "is not a possible Allred score. "
            "Write proportion (1 to 5) + intensity (1 to 3), or 0 for no staining."
        )
    score = proportion + intensity
    if total and total[0] != score:
        raise Unreadable(
            f"does not add up: {proportion}+{intensity} is {score}. Correct the parts or the sum."
        )
    return {"proportion": proportion, "intensity": intensity, "allred": Span(score, score)}


def how_to_write(marker: Marker) -> str:
    by_word = len(marker.cutoffs) == 1 and marker.scale != "nominal"
    calls = f"{marker.words[POSITIVE]}, {marker.words[NEGATIVE]}, " if by_word else ""
    values = {
        "binary": "",
        "percent": "a percentage such as 80% or <1%, ",
        "allred": "an Allred score such as 8 or 5+3, ",
        "h_score": "an H-score from 0 to 300, ",
        "ordinal": f"one of {', '.join(marker.grades)}, ",
        "nominal": f"one of {', '.join(marker.grades)}, ",
        "number": f"a number from 0 to {marker.highest:g}, ",
    }
    return f"Write {calls}{values[marker.scale]}or uninterpretable."

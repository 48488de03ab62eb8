"""What is known before a file is opened: what the person chose, and the names that exist."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import chain

from monitor.intake.expected import CoreFinder
from monitor.intake.layouts.roles import (
    BRACKETS,
    PROTOCOL_ROLES,
    ROLE_BY_KEY,
    Meaning,
    scale_within,
    value_named,
)
from monitor.intake.letters import letters
from monitor.intake.markers import Marker
from monitor.intake.presets import OTHER_NAMES, find_in_round, find_marker, usual_name
from monitor.sheets.sheet import key

LONGEST_NAME = 4  # words
WORD = re.compile(r"[^\W_]+")
LIKE_AN_ID = re.compile(r"[a-z]\d+")
MONTH_OR_SEASON = (
    "(?:jan|febr)(?:uary)?|feb|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?|sep"
    "|(?:sept|nov|dec)(?:ember)?|spring|summer|autumn|fall|winter"
)
# A round's name runs on over whatever tells one round of a year from the next: 2027-A, 2027 Q1, 3/2027.
ROUND_PART = rf"(?:[a-z]|i{{2,3}}|iv|[hqrt]\d|\d\d?[a-z]?|(?:19|20)\d\d|{MONTH_OR_SEASON})(?![^\W_])"
# It stops before a date, and before a word such as E-cadherin.
NEXT_WORD = r"[ _-]\d{4}-\d\d-\d\d| [a-z]-[a-z](?-i:[a-z]{2})"
ROUND_IN_TEXT = re.compile(
    rf"(?<![a-z])(?P<word>round|run|pta|survey)[ _:#=-]*(?:no\.? ?)?(?P<name>(?:(?:{MONTH_OR_SEASON})[ _-])?"
    rf"[a-z]?\d[a-z\d]*(?:(?!{NEXT_WORD})(?:[-–/.][a-z]?\d+|[-–/. _]{ROUND_PART}))*)",
    re.IGNORECASE,
)
LAB_IN_TEXT = re.compile(
    r"(?<![a-z])lab(?:oratory)?(?: code| no\.?)?[ _:#-]*(?P<name>[a-z]?\d+)(?![^\W_])", re.IGNORECASE
)


@dataclass(frozen=True)
class Known:
    tables: Mapping[str, Sequence[str]] = field(default_factory=dict)  # `signature` -> each column's meaning
    headers: Mapping[str, Meaning] = field(default_factory=dict)  # of the columns that options name
    reference: str | None = None  # a header, if any column has it
    said: Collection[str] = ()  # those of round, marker and lab that an option or the page gives
    markers: Mapping[str, Marker] = field(default_factory=dict)  # by name
    other_markers: Collection[str] = ()  # that exist, but are not expected
    rounds: Collection[str] = ()
    labs: Collection[str] = ()
    slides: Sequence[CoreFinder] = ()  # if the file is one lab's submission
    tried: dict[str, bool] = field(default_factory=dict)  # texts, and whether each can be a result

    def has_choices_for(self, headers: Sequence[str]) -> bool:
        return any(self.tables.get(signature(headers), ()))

    def marker_named(self, text: str) -> str | None:
        """By a column's header. P53 is as likely to be a case or a reader, unless it is expected."""
        marker = self.marker(text)
        return find_marker(text, self.markers) if marker and LIKE_AN_ID.fullmatch(letters(text)) else marker

    def marker_column(self, header: str) -> Meaning | None:
        """A header such as "ER", "ER %", "ER (SP1)" or "Clone (PR)"."""
        if marker := self.marker_named(header.replace("%", "percent")):
            return Meaning("result", "marker", marker)
        mentions = self._mentions(header[:80])
        markers = {self.marker_named(words) for _, words in mentions}
        if len(markers) != 1 or not (marker := markers.pop()):
            return None
        rest = self.without_markers(header)
        role = value_named(rest) or ROLE_BY_KEY.get(key(rest), "")
        if value_named(rest) or role in PROTOCOL_ROLES:
            return Meaning(role, "marker", marker)
        # In "Control (ER)" the word outside the brackets is left, and says that it is something else.
        if not key(BRACKETS.sub("", rest)):
            return Meaning(scale_within(rest) or "result", "marker", marker)
        return None

    def marker_within(self, text: str) -> str | None:
        """The one marker that a title or a file's name mentions."""
        found = {marker for marker, _ in self._mentions(text)}
        return found.pop() if len(found) == 1 else None

    def without_markers(self, text: str) -> str:
        for _, words in self._mentions(text):
            text = re.sub(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", "", text)
        return text.strip(" _-,")

    def marker(self, name: str) -> str | None:
        """The caller's marker of that name, or else a ready-made one."""
        return name if name in self.markers else self._by_letters.get(letters(name))

    def _mentions(self, text: str) -> list[tuple[str, str]]:
        """Each marker and its words. The longest name counts: "PD-L1 CPS" does not mention PD-L1 too."""
        words = list(WORD.finditer(text[:1000]))
        found = []
        read_to = 0
        for number, first in enumerate(words):
            if first.start() < read_to or first[0].casefold() not in self._beginnings:
                continue
            for last in reversed(words[number : number + LONGEST_NAME]):
                name = text[first.start() : last.end()]
                if marker := self.marker(name):
                    found.append((marker, name))
                    read_to = last.end()
                    break
        return found

    @cached_property
    def _by_letters(self) -> dict[str, str | None]:
        find = find_in_round if self.slides else find_marker
        names = [*OTHER_NAMES, *chain(*OTHER_NAMES.values()), *self.markers]
        found = {letters(one): find(one, self.markers) or usual_name(one) for one in names if letters(one)}
        return {letters(one): one for one in self.other_markers if letters(one)} | found

    @cached_property
    def _beginnings(self) -> set[str]:
        return {name[: end + 1] for name in self._by_letters for end in range(len(name))}


def signature(headers: Sequence[str]) -> str:
    """Choices of columns hold for every table that has the same headers in the same order."""
    return sha256(" ".join(map(key, headers)).rstrip().encode()).hexdigest()[:20]


def shape(label: str) -> str:
    """Equal for the members of a series: Lab A and Lab B, R01 and R02, A1 and B7."""
    lone_letter = r"(?<![A-Z])[A-Z](?![A-Za-z])|(?<![A-Za-z])[a-z](?![A-Za-z])"
    return re.sub(r"\d+", "#", re.sub(lone_letter, "@", label)).casefold()

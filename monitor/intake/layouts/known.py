"""What is known before a file is opened: what the person chose, and the names that exist."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from monitor.intake.expected import CoreFinder
from monitor.intake.layouts.roles import ROLE_BY_KEY, VALUE_ROLES, Meaning
from monitor.intake.markers import PROTOCOL_FIELDS, Marker
from monitor.intake.presets import find_in_round, find_marker, letters, usual_name
from monitor.sheets.sheet import key

WORD = re.compile(r"[^\W_]+")
LIKE_AN_ID = re.compile(r"[a-z]\d+")
MONTH_OR_SEASON = (
    "(?:jan|febr)(?:uary)?|feb|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?|sep"
    "|(?:sept|nov|dec)(?:ember)?|spring|summer|autumn|fall|winter"
)
# A round's name runs on over whatever tells one round of a year from the next: 2027-A, 2027 Q1, 3/2027.
ROUND_PART = rf"(?:[a-z]|i{{2,3}}|iv|[hqrt]\d|\d\d?[a-z]?|(?:19|20)\d\d|{MONTH_OR_SEASON})(?![^\W_])"
ROUND_IN_TEXT = re.compile(
    rf"(?<![a-z])(?P<word>round|run|pta|survey)[ _:#=-]*(?:no\.? ?)?(?P<name>(?:(?:{MONTH_OR_SEASON})[ _-])?"
    rf"[a-z]?\d[a-z\d]*(?:[-/.][a-z]?\d+|[-/. _]{ROUND_PART})*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Known:
    tables: Mapping[str, Sequence[str]] = field(default_factory=dict)  # `signature` -> each column's meaning
    headers: Mapping[str, Meaning] = field(default_factory=dict)  # of the columns that options name
    reference: str | None = None  # a header, if any column has it
    said: Collection[str] = ()  # those of round, marker and lab that an option or the page gives
    markers: Mapping[str, Marker] = field(default_factory=dict)  # by name
    rounds: Collection[str] = ()
    labs: Collection[str] = ()
    slides: Sequence[CoreFinder] = ()  # if the file is one lab's submission

    def marker_named(self, text: str) -> str | None:
        """By a column's header. P53 is as likely to be a case or a reader, unless it is expected."""
        if LIKE_AN_ID.fullmatch(letters(text)):
            return find_marker(text, self.markers)
        return self._marker(text)

    def marker_column(self, header: str) -> Meaning | None:
        """A header such as "ER", "ER %" or "Clone (PR)"."""
        if marker := self.marker_named(header.replace("%", "percent")):
            return Meaning("result", "marker", marker)
        for cut in re.finditer(r"[\s_.(:-]+|(?=%)|(?<=%)", header[:80]):
            left, right = header[: cut.start()], header[cut.end() :].rstrip(")")
            for name, rest in ((left, right), (right, left)):
                role = ROLE_BY_KEY.get(key(rest), "")
                if role in (*VALUE_ROLES, *PROTOCOL_FIELDS) and (marker := self.marker_named(name)):
                    return Meaning(role, "marker", marker)
        return None

    def marker_within(self, text: str) -> str | None:
        """The one marker that a title or a file's name mentions."""
        found = {marker for marker, _ in self._mentions(text)}
        return found.pop() if len(found) == 1 else None

    def without_markers(self, text: str) -> str:
        for _, words in self._mentions(text):
            text = re.sub(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", "", text)
        return text.strip(" _-,")

    def _mentions(self, text: str) -> list[tuple[str, str]]:
        """Each marker and its words. The longest name counts: "PD-L1 CPS" does not mention PD-L1 too."""
        words = list(WORD.finditer(text[:1000]))
        found = []
        while words:
            spans = [text[words[0].start() : last.end()] for last in words[:4]]
            size = next((size for size in range(len(spans), 0, -1) if self._marker(spans[size - 1])), 0)
            if size and (marker := self._marker(spans[size - 1])):
                found.append((marker, spans[size - 1]))
            del words[: size or 1]
        return found

    def _marker(self, text: str) -> str | None:
        find = find_in_round if self.slides else find_marker
        return find(text, self.markers) or usual_name(text)


def signature(headers: Sequence[str]) -> str:
    """Choices of columns hold for every table that has the same headers in the same order."""
    return sha256(" ".join(map(key, headers)).rstrip().encode()).hexdigest()[:20]


def shape(label: str) -> str:
    """Equal for the members of a series: Lab A and Lab B, R01 and R02, A1 and B7."""
    lone_letter = r"(?<![A-Z])[A-Z](?![A-Za-z])|(?<![A-Za-z])[a-z](?![A-Za-z])"
    return re.sub(r"\d+", "#", re.sub(lone_letter, "@", label)).casefold()

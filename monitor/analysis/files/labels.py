"""What an export's table calls each round, marker, lab, core and case.

Nearly always that is its name. A name that the reader would refuse, change or take for another gets a
label that it reads back as written, and the rounds file says which name the label stands for.
"""

from collections.abc import Iterable
from itertools import count

from monitor.intake.labels import LONGEST_LABEL
from monitor.intake.letters import letters
from monitor.intake.markers import REFERENCE_LAB
from monitor.intake.names import WHOLE_NUMBER, name_key
from monitor.intake.spellings import not_given
from monitor.sheets.header import SUMMARY_ROWS
from monitor.sheets.sheet import clean, key
from monitor.sheets.values import SPOILED

ROOM_FOR_NUMBER = 10  # characters


def labels_for(role: str, names: Iterable[str]) -> dict[str, str]:
    """By name. No two of the labels are one to the reader."""
    labels = {}
    taken = {_key(role, REFERENCE_LAB)} if role == "lab" else set()
    # Names that need no change choose first, and numbers are given out last.
    ordered = sorted(dict.fromkeys(names), key=lambda name: clean(name) != name)
    for name in ordered:
        label = clean(name)
        if is_readable(role, label) and _key(role, label) not in taken:
            labels[name] = label
            taken.add(_key(role, label))
    numbers = count(2)
    for name in ordered:
        while name not in labels:
            label = numbered(name, next(numbers))
            if _key(role, label) not in taken:
                labels[name] = label
                taken.add(_key(role, label))
    return labels


def is_readable(role: str, label: str) -> bool:
    if role in ("round", "marker") and not_given(label):
        return False
    if role in ("round", "core") and key(label) in SUMMARY_ROWS:
        return False
    return 0 < len(label) <= LONGEST_LABEL and not (SPOILED.fullmatch(label) or WHOLE_NUMBER.fullmatch(label))


def protocol_label(value: str) -> str:
    return value if is_readable("protocol", clean(value)) else numbered(value, 1)


def numbered(name: str, number: int) -> str:
    return clean(f"{clean(name)[: LONGEST_LABEL - ROOM_FOR_NUMBER]} ({number})")


def _key(role: str, label: str) -> str:
    return (letters(label) if role == "marker" else "") or name_key(label)

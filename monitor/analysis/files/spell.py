"""A stored call as a text that reads back to it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, product

import numpy as np

from monitor.intake.bands import JUST, level_label
from monitor.intake.calls import Call, read_call
from monitor.intake.markers import NOT_REPORTED, UNINTERPRETABLE, Marker
from monitor.intake.spellings import Unreadable

ALLRED_SCORES = (0, *range(2, 9))


@lru_cache(maxsize=20_000)
def spell(call: Call, marker: Marker) -> str:
    """The text that reads back to the call's level, and to as much of the rest as any text can."""
    if call.level < 0:
        return {NOT_REPORTED: "", UNINTERPRETABLE: "uninterpretable"}[call.level]
    best = level_label(marker, call.level)
    best_kept: list[bool] = []
    if call.low is not None and call.low == call.high and call.percent is None and call.score is None:
        # A reference keeps only its ends.
        call = replace(call, percent=call.low) if marker.scale == "percent" else replace(call, score=call.low)
    wanted = _facts(call, marker)
    for written in _spellings(call, marker):
        try:
            read = read_call(written, marker)
        except Unreadable:
            continue
        # Lists compare in order, so keeping an earlier fact outweighs keeping any later one.
        kept = [_same(*pair) for pair in zip(_facts(read, marker), wanted, strict=True)]
        if read.level == call.level and kept > best_kept:
            if all(kept):
                return written
            best = written
            best_kept = kept
    return best


def _facts(call: Call, marker: Marker) -> tuple[float | None, ...]:
    """First the lowest and highest value on the marker's scale, by which the call is graded."""
    amount = call.percent if marker.scale == "percent" else call.score
    ends = (amount, amount) if call.low is None else (call.low, call.high)
    return *ends, call.percent, call.score


def _same(read: float | None, stored: float | None) -> bool:
    if read is None or stored is None:
        return read is stored
    return math.isclose(np.float32(read), np.float32(stored), abs_tol=JUST / 10)


def _spellings(call: Call, marker: Marker) -> Iterator[str]:
    """The plainest first."""
    words = [level_label(marker, call.level)] if len(marker.cutoffs) == 1 else ["", "positive", "negative"]
    if marker.scale == "nominal":
        words.insert(0, "")
    percents = [""] if call.percent is None else [f"{_number(call.percent)}%", ""]
    scores = [] if call.score is None else _scores(call.score, marker)
    if call.low is not None and call.high is not None:
        own_percents, own_scores = _ranges(call.low, call.high, call.score, marker)
        percents = [*own_percents, *percents]
        scores += own_scores
    for parts in product(words, percents, [*scores, "", *_stand_ins(call.level, marker)]):
        yield ("; " if marker.grades else ", ").join(filter(None, parts))


def _ranges(low: float, high: float, score: float | None, marker: Marker) -> tuple[list[str], list[str]]:
    """Ranges of percentages, and of scores, that may have given a call these ends."""
    if marker.grades:
        return [], [" to ".join(dict.fromkeys(marker.grades[round(end)] for end in (low, high)))]
    if marker.scale == "number":
        return [], [f"score {_range(low, high)}"]
    if marker.scale == "allred":
        # "Over 5" has the ends of "6 to 8", but another midpoint.
        ends = product((f"{low:g}", f">{low - 1:g}"), (f"{high:g}", f"<{high + 1:g}"))
        return [], [f"Allred {foot} to {top}" for foot, top in ends]
    if marker.scale == "h_score":
        from_percent = [f"{_range(low, high / 3)}%"] if low <= high / 3 else []
        return from_percent, [f"H-score {_range(low, high)}"]
    implying = []
    if score is not None:  # it was a score that bounded the percentage
        sums = [f"{proportion}+{intensity}" for proportion, intensity in product(range(1, 6), (1, 2, 3))]
        spans = [f"{first}-{last}" for first, last in combinations(ALLRED_SCORES, 2)]
        implying = [f"Allred {allred}" for allred in (*sums, *spans)]
        foot = round(3 * low, 2)
        implying += [f"H-score {sign}{foot:g}-{2 * score - foot:g}" for sign in ("", ">")]
    return [f"{_range(low, high)}%"], implying


def _range(low: float, high: float) -> str:
    """An end that lies just beside a round number was an open one."""
    foot = _number(low)
    top = _number(high)
    if math.isclose(low - round(low, 2), JUST, rel_tol=0.2):
        foot = f">{round(low, 2):g}"
    if math.isclose(round(high, 2) - high, JUST, rel_tol=0.2):
        top = f"<{round(high, 2):g}"
    if low == high or (low == 0 and top.startswith("<")):
        return top
    return f"{foot} to {top}"


def _stand_ins(level: int, marker: Marker) -> list[str]:
    """For when the level is all that is known: the level's whole range, or failing that its foot."""
    foot, top = [0, *(cutoff.threshold for cutoff in marker.cutoffs), math.inf][level : level + 2]
    if marker.grades:
        last = marker.grades[-1] if top == math.inf else marker.grades[math.ceil(top) - 1]
        return [" to ".join(dict.fromkeys((marker.grades[math.ceil(foot)], last)))]
    span = f">={foot:g}" if top == math.inf else f"{foot:g} to <{top:g}" if level else f"<{top:g}"
    return [span, f"{span}%", *_scores(foot, marker), f"{foot:g}%"]


def _scores(score: float, marker: Marker) -> list[str]:
    ends = dict.fromkeys((math.floor(score), math.ceil(score)))  # a range was stored as its midpoint
    if marker.grades:
        return [" to ".join(marker.grades[end] for end in ends)]
    if marker.scale == "number":
        return [f"score {_number(score)}"]
    return [f"Allred {'-'.join(map(str, ends))}", f"H-score {_number(score)}", f"score {_number(score)}"]


def _number(value: float) -> str:
    return np.format_float_positional(np.float32(value), trim="-")

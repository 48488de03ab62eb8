"""What a caller can say about a file of results, and the marker definitions that follow from it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import ValidationError

from monitor.errors import InputError
from monitor.intake.habits import Entry
from monitor.intake.markers import Cutoff, Marker, Scale, standard_marker
from monitor.intake.spellings import Unreadable, read_statement
from monitor.sheets.frames import spell
from monitor.sheets.sheet import quote

USUAL_CUTOFF = {"percent": 1, "allred": 3, "h_score": 1}


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> header
    labs: Sequence[str] = ()  # the columns of a wide table that are labs
    reference: str | None = None  # the lab or column that gives the reference
    # For a file without such a column.
    round: str | None = None
    marker: str | None = None
    lab: str | None = None
    # What to call them when nothing at all says; a role that is left out must be found.
    defaults: Mapping[str, str] = field(
        default_factory=lambda: {"round": "1", "marker": "Marker", "lab": "Lab"}
    )
    sheet: str | None = None
    # For every marker in the file. An ordinal scale's cut-offs are grades.
    scale: Scale | None = None
    cutoffs: Sequence[float | str] = ()
    grades: Sequence[str] = ()
    markers: Mapping[str, Marker] = field(default_factory=dict)
    round_markers: Mapping[tuple[str, str], Marker] = field(default_factory=dict)
    link_cases: bool | None = None  # whether equal case ids in two rounds are one tumour; None to infer

    def __post_init__(self) -> None:
        """From Python, a list may come as one value or as text with commas, and a name as a number."""
        for name in ("labs", "cutoffs", "grades"):
            object.__setattr__(self, name, _as_texts(getattr(self, name)))
        for name in ("reference", "round", "marker", "lab", "sheet"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, spell(value))


def _as_texts(given: object) -> tuple[str, ...]:
    if isinstance(given, str):
        given = given.split(",")
    texts = (spell(one).strip() for one in (given if isinstance(given, Iterable) else [given]))
    return tuple(filter(None, texts))


def define(name: str, known: Marker | None, entries: Collection[Entry], options: ReadOptions) -> Marker:
    """A marker's definition, given the distinct entries that the file has for it."""
    base = known or standard_marker(name)
    if options.scale or options.cutoffs or options.grades:
        return _rescaled(name, base, entries, options)
    if known:
        return known
    filled = {role for entry in entries for role, text in entry._asdict().items() if text}
    for scale in ("allred", "h_score"):
        if filled == {scale} and base and base.scale == "percent":
            return with_cutoffs(base, scale)
    if base and not (base.scale == "ordinal" and only_calls(entries, base, codes=True)):
        return base
    return Marker(name=name)


def only_calls(entries: Collection[Entry], marker: Marker, *, codes: bool) -> bool:
    """Whether positive or negative is all that a graded marker's entries have in common.

    With `codes`, 1 and 0 count as positive and negative rather than as grades.
    """
    ungraded = False
    for entry in entries:
        try:
            said = read_statement("; ".join(filter(None, (entry.result, entry.score))), marker)
        except Unreadable:
            continue
        graded = said.grade or said.score or said.bare
        if (codes and entry.result in ("0", "1") and not entry.score) or (said.call in (0, 1) and not graded):
            ungraded = True
        elif graded and said.call is None:
            return False
    return ungraded


def _rescaled(name: str, base: Marker | None, entries: Collection[Entry], options: ReadOptions) -> Marker:
    whole = [
        int(match[1]) for entry in entries if (match := re.fullmatch(r"(\d{1,3})(\.0)?\+?", entry.result))
    ]
    inferred: Scale = "ordinal" if whole and max(whole) <= 10 else "percent"
    scale = options.scale or ("ordinal" if options.grades else base.scale if base else inferred)
    grades = options.grades or (base.grades if base else ())
    if scale == "ordinal" and not grades and whole:
        ends = [*whole, *(int(cutoff) for cutoff in options.cutoffs if str(cutoff).isdecimal())]
        grades = [str(grade) for grade in range(min(ends), min(max(ends), 100) + 1)]
    return with_cutoffs(base or Marker(name=name), scale, options.cutoffs, grades)


def with_cutoffs(
    base: Marker, scale: Scale, cutoffs: Sequence[float | str] = (), grades: Sequence[str] = ()
) -> Marker:
    """`base` on another scale or with other cut-offs, which are given as a user would type them."""
    grades = tuple(grades or base.grades) if scale == "ordinal" else ()
    if not cutoffs and (scale, grades) == (base.scale, base.grades):
        return base
    if not cutoffs and scale == "ordinal":
        cutoffs = grades[1:]
    thresholds = sorted({_threshold(cutoff, grades) for cutoff in cutoffs}) or [USUAL_CUTOFF.get(scale, 1)]
    usual = {cutoff.threshold: cutoff.name for cutoff in base.cutoffs if grades and grades == base.grades}
    low = (
        base.low_positive_to if scale == base.scale and thresholds[0] < (base.low_positive_to or 0) else None
    )
    try:
        names = [
            usual.get(value) or _cutoff_name(value, scale, grades, len(thresholds)) for value in thresholds
        ]
        named = tuple(
            Cutoff(name=name, threshold=value) for name, value in zip(names, thresholds, strict=True)
        )
        return Marker(name=base.name, scale=scale, cutoffs=named, grades=grades, low_positive_to=low)
    except ValidationError as error:
        causes = (one["msg"].removeprefix("Value error, ") for one in error.errors())
        raise InputError(*(f"{base.name}: {cause}" for cause in causes)) from error


def _threshold(cutoff: float | str, grades: Sequence[str]) -> float:
    text = f"{cutoff:g}" if isinstance(cutoff, float) else str(cutoff).strip()
    labels = [grade.casefold().rstrip("+") for grade in grades]
    try:
        return labels.index(text.casefold().rstrip("+")) if grades else float(text.rstrip("% "))
    except ValueError:
        expected = f"one of the grades {', '.join(grades)}" if grades else "a number"
        raise InputError(f"The cut-off {quote(text)} is not {expected}.") from None


def _cutoff_name(threshold: float, scale: Scale, grades: Sequence[str], count: int) -> str:
    if count == 1:
        return "positive"
    value = grades[int(threshold)] if grades else f"{threshold:g}{'%' if scale == 'percent' else ''}"
    return f"{value} or more"

"""Challenges as a table of calls and a rounds file, which `analyze` reads back to the same challenges."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import or_none
from monitor.analysis.files.rounds_file import RoundSetup, RoundsFile
from monitor.intake.bands import level_label
from monitor.intake.call_fields import ANALYSED_FIELDS, LEVEL
from monitor.intake.calls import Call, read_call
from monitor.intake.markers import NOT_REPORTED, PROTOCOL_FIELDS, REFERENCE_LAB, UNINTERPRETABLE, Marker
from monitor.intake.spellings import Unreadable

COLUMNS = ("round", "date", "marker", "lab", "core", "case", "result", *PROTOCOL_FIELDS)
ALWAYS = ("round", "marker", "lab", "core", "case", "result")

Labels = tuple[Sequence[str], NDArray[np.integer]]  # some labels, and each row's place among them


def export(challenges: Sequence[ChallengeCalls]) -> tuple[pd.DataFrame, RoundsFile]:
    """`challenges` may be of several markers, with each marker's rounds in order."""
    parts = [_rows(challenge) for challenge in challenges]
    columns = {name: _categorical([part[name] for part in parts]) for name in COLUMNS}
    used = {name: column for name, column in columns.items() if name in ALWAYS or any(column.categories)}
    return pd.DataFrame(used), RoundsFile(
        rounds=tuple(_setup(challenge, n) for n, challenge in enumerate(challenges))
    )


def _categorical(parts: Sequence[Labels]) -> pd.Categorical:
    codes: dict[str, int] = {}
    rows = [
        np.array([codes.setdefault(label, len(codes)) for label in labels], dtype=np.int32)[places]
        for labels, places in parts
    ]
    return pd.Categorical.from_codes(np.concatenate([np.zeros(0, np.int32), *rows]), list(codes))


def _rows(challenge: ChallengeCalls) -> dict[str, Labels]:
    labs = list(challenge.labs)
    if challenge.reference is not None:
        labs.insert(0, REFERENCE_LAB)
    lab, core = np.indices((len(labs), len(challenge.cores))).reshape(2, -1)
    same = np.zeros(len(lab), dtype=np.intp)
    protocols = [challenge.protocols.get(name, {}) for name in labs]
    return {
        "round": ([challenge.round], same),
        "date": ([challenge.date.isoformat() if challenge.date else ""], same),
        "marker": ([challenge.marker.name], same),
        "lab": (labs, lab),
        "core": (challenge.cores, core),
        "case": (challenge.cases, core),
        "result": _results(_stacked(challenge)[:, core, lab], challenge.marker),
        **{field: ([one.get(field) or "" for one in protocols], lab) for field in PROTOCOL_FIELDS},
    }


def _stacked(challenge: ChallengeCalls) -> NDArray[np.float64]:
    """Fields x cores x labs, with NaN for what was not given. A reference comes before the labs."""
    first_lab = 0 if challenge.reference is None else 1
    stacked = np.full((len(ANALYSED_FIELDS), len(challenge.cores), first_lab + len(challenge.labs)), np.nan)
    for layer, field in zip(stacked, ANALYSED_FIELDS, strict=True):
        matrix = getattr(challenge, field.name)
        if matrix is not None:
            layer[:, first_lab:] = matrix
        if field == LEVEL and challenge.reference is not None:
            layer[:, 0] = challenge.reference
    return stacked


def _results(calls: NDArray, marker: Marker) -> Labels:
    """`calls` is fields x rows. Spelling is slow, so each distinct call is spelt once."""
    identity = np.zeros(calls.shape[1], dtype=np.int64)
    for values in calls:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        identity = identity * len(distinct) + codes
    _, first, places = np.unique(identity, return_index=True, return_inverse=True)
    names = [field.name for field in ANALYSED_FIELDS]
    texts = []
    for values in or_none(calls[:, first], ~np.isnan(calls[:, first])).T:
        given = dict(zip(names, values, strict=True))
        level = int(given.pop(LEVEL.name))
        texts.append(spell(Call("", "", level, **given), marker))
    return texts, places


@lru_cache(maxsize=20_000)
def spell(call: Call, marker: Marker) -> str:
    """The text that reads back to the call's level, and to as much of the rest as any text can."""
    if call.level < 0:
        return {NOT_REPORTED: "", UNINTERPRETABLE: "uninterpretable"}[call.level]
    best = level_label(marker, call.level)
    best_kept: list[bool] = []
    for written in _spellings(call.level, call.percent, call.score, marker):
        try:
            read = read_call(written, marker)
        except Unreadable:
            continue
        # Lists compare in order, so keeping an earlier field outweighs keeping any later one.
        kept = [_same(getattr(read, field.name), getattr(call, field.name)) for field in ANALYSED_FIELDS]
        if read.level == call.level and kept > best_kept:
            best = written
            best_kept = kept
    return best


def _same(read: float | None, stored: float | None) -> bool:
    return read is stored if read is None or stored is None else bool(np.float32(read) == np.float32(stored))


def _spellings(level: int, percent: float | None, score: float | None, marker: Marker) -> Iterator[str]:
    """From the fullest to the barest."""
    words = [level_label(marker, level)] if len(marker.cutoffs) == 1 else ["", "positive", "negative"]
    percents = [""] if percent is None else [f"{_number(percent)}%", ""]
    scores = [*([] if score is None else _scores(score, marker)), "", *_stand_ins(level, marker)]
    for parts in product(words, percents, scores):
        yield ", ".join(filter(None, parts))


def _stand_ins(level: int, marker: Marker) -> list[str]:
    """For when the level is all that is known: the level's whole range, or failing that its foot."""
    foot, top = [0, *(cutoff.threshold for cutoff in marker.cutoffs), math.inf][level : level + 2]
    span = f">={foot:g}" if top == math.inf else f"{foot:g}-{math.ceil(top) - 1}" if level else f"<{top:g}"
    return [span, f"{span}%", *_scores(foot, marker), f"{foot:g}%"]


def _scores(score: float, marker: Marker) -> list[str]:
    ends = dict.fromkeys((math.floor(score), math.ceil(score)))  # a range was stored as its midpoint
    if marker.scale == "ordinal":
        return [" to ".join(marker.grades[end] for end in ends)]
    return [f"Allred {'-'.join(map(str, ends))}", f"H-score {_number(score)}", f"score {_number(score)}"]


def _number(value: float) -> str:
    return np.format_float_positional(np.float32(value), trim="-")


def _setup(challenge: ChallengeCalls, order: int) -> RoundSetup:
    central: dict[str, dict[str, int]] = {}
    if challenge.central is not None:
        for lab, levels in zip(challenge.labs, challenge.central.T.tolist(), strict=True):
            read = {
                core: one for core, one in zip(challenge.cores, levels, strict=True) if one != NOT_REPORTED
            }
            central |= {lab: read} if read else {}
    positions = (
        None
        if challenge.positions is None
        else dict(zip(challenge.cores, challenge.positions.tolist(), strict=True))
    )
    return RoundSetup(
        round=challenge.round,
        marker=challenge.marker.name,
        definition=challenge.marker,
        rules=challenge.thresholds,
        date=challenge.date,
        order=order,
        labs=challenge.labs,
        cores=dict(zip(challenge.cores, challenge.cases, strict=True)),
        positions=positions,
        voided=tuple(sorted(challenge.voided)),
        overrides=dict(challenge.overrides),
        absent=challenge.absent,
        issued=dict(challenge.issued),
        central=central,
    )

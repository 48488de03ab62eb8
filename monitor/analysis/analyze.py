"""Analyse one marker's rounds. Workers and the `analyze` command both come through here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns, repeated, stack, text, to_frame
from monitor.analysis.grading.accuracy import count_calls, estimate_accuracy
from monitor.analysis.grading.cores import core_columns
from monitor.analysis.grading.reference import Grading, grade, roster, with_absent
from monitor.analysis.grading.round_summary import round_columns
from monitor.analysis.grading.verdicts import UNSATISFACTORY, Judgement, judge, standing, verdict_columns
from monitor.analysis.reuse import fingerprints, first_change
from monitor.analysis.rules import single_round
from monitor.analysis.rules.drift import follow_drift
from monitor.analysis.rules.flags import Flag, flag_table
from monitor.analysis.rules.protocol import compare_protocols
from monitor.analysis.stored import MarkerAnalysis, Tables
from monitor.analysis.tables import LATEST, Parts, extended, frame
from monitor.analysis.trends.causes import find_causes, onsets
from monitor.analysis.trends.gee import Bias, Longitudinal
from monitor.analysis.trends.lab_summary import summarize_labs
from monitor.analysis.trends.peer_calibration import calibrate_labs
from monitor.analysis.trends.quality import assess_round

Rounds = Sequence[Sequence[Grading]]


def analyze_marker(
    challenges: Sequence[ChallengeCalls],
    previous: MarkerAnalysis | None = None,
    others: Sequence[ChallengeCalls] = (),
) -> MarkerAnalysis:
    """`challenges` are one marker's rounds in order, at least one; `others` are other markers' challenges.

    `previous` only saves time: verdicts and flags before the first changed round are kept, and so is
    the pooled accuracy of labs whose counts did not change.
    """
    digests = fingerprints(challenges, others)
    before = {**previous.tables, **previous.state} if previous else {}
    start = first_change(before["_rounds"]["digest"].tolist(), digests) if previous else 0
    rounds = [grade(challenge) for challenge in challenges]
    gradings = [grading for one in rounds for grading in one]
    gee = Longitudinal(gradings)
    judged = {grading: judge(grading) for grading in gradings}
    biases = {grading: gee.in_hindsight(grading) for grading in gradings}
    redone = rounds[min(start, len(rounds) - 1) :]
    results = _results(judged, biases)
    trend_flags, trend_tables = follow_trends(rounds, start, before if start else {})
    kept = _rows_of(before.get("flags", flag_table([])), challenges[:start])
    flags = _flags(rounds, start, kept, gee, trend_flags, results)
    labs, models = summarize_labs(gradings, before.get("_models"))
    own = {
        "results": results | {"flagged": _flagged(results, flags)},
        "verdicts": stack([verdict_columns(one, [judged[grading] for grading in one]) for one in redone]),
        "labs": labs,
        "cores": stack([core_columns(one) for one in redone]),
        "rounds": stack([round_columns(one, judged[one], biases[one]) for one in gradings]),
        "_rounds": {"digest": text(digests)},
        "_models": models,
    }
    frames = {**{name: to_frame(columns) for name, columns in own.items()}, "flags": flags, **trend_tables}
    if unchanged := challenges[: -len(redone)]:
        for name in ("verdicts", "cores"):
            frames[name] = pd.concat([_rows_of(before[name], unchanged), frames[name]], ignore_index=True)
    frames["leads"] = offer_causes(rounds, start, before, others, flags)
    return MarkerAnalysis(
        challenges[-1].marker.name,
        tables={name: frame for name, frame in frames.items() if not name.startswith("_")},
        state={name: frame for name, frame in frames.items() if name.startswith("_")},
    )


def _rows_of(table: pd.DataFrame, challenges: Sequence[ChallengeCalls]) -> pd.DataFrame:
    return table[table["round"].isin([challenge.round for challenge in challenges])]


def _results(judged: Mapping[Grading, Sequence[Judgement]], biases: Mapping[Grading, Bias]) -> Columns:
    keys, counts, findings = [], [], []
    for grading, judgements in judged.items():
        challenge, labs = grading.challenge, roster(grading.challenge)
        keys.append(
            {
                "round": repeated(challenge.round, len(labs)),
                "cutoff": repeated(grading.cutoff.name, len(labs)),
                "lab": text(labs),
                "educational": np.full(len(labs), challenge.thresholds.educational),
                **standing(challenge, judgements),
            }
        )
        counts.append({name: with_absent(values, challenge) for name, values in count_calls(grading).items()})
        findings.append(
            {name: with_absent(values, challenge) for name, values in biases[grading].columns.items()}
        )
    counted = stack(counts)
    results = stack(keys) | counted | estimate_accuracy(counted) | stack(findings)
    results["gee_note"][np.isnan(results["gee"]) & (results["reported"] == 0)] = "No core was reported."
    return results


def _flags(
    rounds: Rounds,
    start: int,
    kept: pd.DataFrame,
    gee: Longitudinal,
    trends: Sequence[Flag],
    results: Columns,
) -> pd.DataFrame:
    """The flags kept from before `start`, then those of each later round as of that round."""
    troubles: dict[str, dict[str, str]] = defaultdict(dict)
    failed = results["verdict"] == UNSATISFACTORY
    _note(troubles, zip(*(results[name][failed] for name in ("round", "lab", "cutoff")), strict=True))
    _note(troubles, _keys(kept, single_round.SINGLE_ROUND_RULES))
    counting: list[ChallengeCalls] = []
    fresh: list[Flag] = []
    for number, gradings in enumerate(rounds):
        challenge = gradings[0].challenge
        if challenge.thresholds.educational or not challenge.labs:
            continue
        counting.append(challenge)
        if number >= start:
            found = [flag for grading in gradings for flag in _round_flags(grading, gee, trends)]
            single = (flag for flag in found if flag.rule in single_round.SINGLE_ROUND_RULES)
            _note(troubles, ((flag.round, str(flag.lab), flag.cutoff) for flag in single))
            fresh += [*found, *single_round.persistent_flags(counting, troubles)]
    return pd.concat([kept, flag_table(fresh)], ignore_index=True)


def _round_flags(grading: Grading, gee: Longitudinal, trends: Sequence[Flag]) -> list[Flag]:
    flags = [
        *single_round.gee_flags(grading, gee.at_the_time(grading)),
        *single_round.concordance_flags(grading),
        *(
            flag
            for flag in trends
            if flag.round == grading.challenge.round and flag.cutoff == grading.cutoff.name
        ),
    ]
    return single_round.apply_central_reads(grading, flags)


def _note(troubles: dict[str, dict[str, str]], keys: Iterable[tuple[str, str, str]]) -> None:
    for round_name, lab, cutoff in keys:
        troubles[round_name].setdefault(lab, cutoff)


def _keys(flags: pd.DataFrame, thresholds: Sequence[str]) -> list[tuple[str, str, str]]:
    rows = zip(*(flags[name].tolist() for name in ("rule", "round", "lab", "cutoff")), strict=True)
    return [(round_name, lab, cutoff) for rule, round_name, lab, cutoff in rows if rule in thresholds]


def _flagged(results: Columns, flags: pd.DataFrame) -> np.ndarray:
    keys = set(_keys(flags, ("gee", "central_read")))
    rows = zip(results["round"], results["lab"], results["cutoff"], strict=True)
    return np.array([row in keys for row in rows], dtype=bool)


def follow_trends(rounds: Rounds, start: int, previous: Tables) -> tuple[list[Flag], dict[str, pd.DataFrame]]:
    """The flags of `rounds[start:]`, and whole tables. Earlier rounds are as they were for `previous`."""
    names = [gradings[0].challenge.round for gradings in rounds]
    fresh = set(names[start:])
    saved = previous["_trackers"].to_numpy().tolist() if "_trackers" in previous else []
    checkpoints = {cutoff: (done, tracker) for cutoff, done, tracker in saved}
    parts: Parts = defaultdict(list)
    flags: list[Flag] = []
    for cutoff, series in _by_cutoff(rounds).items():
        flags += follow_drift(series, fresh, checkpoints.get(cutoff), parts)
        for number, grading in enumerate(series, 1):
            if grading.challenge.round in fresh:
                flags += compare_protocols(series[:number], parts)
                assess_round(series[:number], parts)
        calibrate_labs(series, parts)
    tables = {
        name: extended(name, parts[name], previous, names, start)
        for name in ("drift", "protocol_groups", "round_quality", "doubtful_cores")
    }
    if parts["_trackers"]:
        tables["_trackers"] = pd.DataFrame(stack(parts["_trackers"]))
    return flags, tables | {name: frame(name, parts[name]) for name in LATEST}


def offer_causes(
    rounds: Rounds, start: int, previous: Tables, others: Sequence[ChallengeCalls], flags: pd.DataFrame
) -> pd.DataFrame:
    """The whole table of likely causes, given the flags of every rule."""
    names = [gradings[0].challenge.round for gradings in rounds]
    began = onsets(flags[flags["round"].isin(names[start:])])
    found = [
        find_causes(rounds[: number + 1], others, began[names[number]])
        for number in range(start, len(rounds))
    ]
    return extended("leads", found, previous, names, start)


def _by_cutoff(rounds: Rounds) -> dict[str, list[Grading]]:
    series = defaultdict(list)
    for gradings in rounds:
        for grading in gradings:
            if grading.challenge.labs:
                series[grading.cutoff.name].append(grading)
    return series

"""Analyse one marker's rounds. Workers and the `analyze` command both come through here."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from monitor.analysis import tables
from monitor.analysis.challenge import ChallengeCalls
from monitor.analysis.columns import Columns, repeated, stack, text, to_frame
from monitor.analysis.concerns import concern_table, concerns_of
from monitor.analysis.grading.accuracy import count_calls, estimate_accuracy
from monitor.analysis.grading.cores import core_columns
from monitor.analysis.grading.judgement import Judgement, Verdict
from monitor.analysis.grading.panel import panel_rows, with_panel
from monitor.analysis.grading.reference import Grading, grade, roster, with_absent
from monitor.analysis.grading.round_summary import round_columns
from monitor.analysis.grading.verdicts import judge, standing, verdict_columns
from monitor.analysis.protocols.tabulate import protocol_tables
from monitor.analysis.reuse import Reuse, fingerprints
from monitor.analysis.rules import central_read, gee
from monitor.analysis.rules.catalogue import RULES
from monitor.analysis.rules.flags import Concern, Flag, flag_table
from monitor.analysis.rules.rule import Measures
from monitor.analysis.rules.run import Troubles, raise_flags
from monitor.analysis.stored import MarkerAnalysis, RefitState
from monitor.analysis.trends.causes import cause_table
from monitor.analysis.trends.follow import follow_trends
from monitor.analysis.trends.gee import Bias, Longitudinal
from monitor.analysis.trends.lab_summary import summarize_labs
from monitor.stats.arrays import Mask

Judgements = dict[Grading, list[Judgement]]  # each in the order of its round's roster


def analyze_marker(
    challenges: Sequence[ChallengeCalls],
    previous: MarkerAnalysis | None = None,
    others: Sequence[ChallengeCalls] = (),
) -> MarkerAnalysis:
    """`challenges` are one marker's rounds in order, at least one; `others` are other markers' challenges.

    `previous` only saves time: verdicts and flags before the first changed round are kept, and so is
    the pooled accuracy of labs whose counts did not change.
    """
    digests = _digests(challenges, others)
    reuse = Reuse(challenges, digests, previous)

    # Grade each round by itself, at each of its cut-offs.
    rounds = [grade(challenge) for challenge in challenges]
    fresh_rounds = [one for one in rounds if reuse.is_fresh(one[0].challenge)]
    gradings = [grading for one in rounds for grading in one]
    judgements: Judgements = {}
    for one in rounds:
        judgements.update(zip(one, judge(one), strict=True))

    # Fit the models that span rounds.
    longitudinal = Longitudinal(gradings)
    biases = {grading: longitudinal.in_hindsight(grading) for grading in gradings}
    trends = follow_trends(gradings, reuse)
    labs, models = summarize_labs(gradings, reuse.models)

    # Put it all to the rules.
    fresh_judgements = {grading: judgements[grading] for one in fresh_rounds for grading in one}
    own_results = reuse.extended(tables.OWN_RESULTS, [_own_results(fresh_judgements)] if fresh_rounds else [])
    measures = Measures(longitudinal, trends.drift, trends.leans, trends.worse_groups)
    failed = _failed(own_results)
    flags = raise_flags(rounds, measures, failed, reuse)
    concerns = _concerns(challenges, flags, failed)
    over_rounds = _bias_columns(biases, own_results) | {"flagged": _flagged(gradings, flags)}

    verdict_rows = [verdict_columns(one, [judgements[grading] for grading in one]) for one in fresh_rounds]
    fresh_challenges = [one[0].challenge for one in fresh_rounds]
    core_rows = [core_columns(one) for one in fresh_rounds]
    slide_rows = [panel_rows(one, one.panel) for one in challenges if one.panel and reuse.is_fresh(one)]
    round_rows = [round_columns(grading, judgements[grading], biases[grading]) for grading in gradings]
    frames = {
        tables.RESULTS.name: pd.concat([own_results, to_frame(over_rounds)], axis=1),
        tables.VERDICTS.name: reuse.extended(tables.VERDICTS, verdict_rows),
        tables.PANEL.name: reuse.extended(tables.PANEL, slide_rows),
        tables.LABS.name: tables.LABS.frame([labs]),
        tables.CORES.name: reuse.extended(tables.CORES, core_rows),
        tables.ROUNDS.name: tables.ROUNDS.frame(round_rows),
        tables.FLAGS.name: flag_table(flags),
        tables.CONCERNS.name: concern_table(concerns),
        **trends.tables,
        **protocol_tables(zip(fresh_challenges, verdict_rows, strict=True), flags, reuse),
        tables.CAUSES.name: cause_table(rounds, others, flags, reuse),
    }
    state = RefitState(digests, models, trends.checkpoints, flags, concerns)
    return MarkerAnalysis(challenges[-1].marker.name, frames, state)


def is_analysis_of(
    analysis: MarkerAnalysis, challenges: Sequence[ChallengeCalls], others: Sequence[ChallengeCalls]
) -> bool:
    """Whether it was fitted on exactly these, with no round more or less."""
    return list(analysis.state.digests) == _digests(challenges, others)


def round_digest(challenge: ChallengeCalls, others: Sequence[ChallengeCalls]) -> str:
    """What the state of an analysis holds for this round, if it was fitted on the round as it is here."""
    [digest] = _digests([challenge], others)
    return digest


def _digests(challenges: Sequence[ChallengeCalls], others: Sequence[ChallengeCalls]) -> list[str]:
    return fingerprints(challenges, others, [rule.name for rule in RULES])


def _own_results(judgements: Judgements) -> Columns:
    parts = []
    for grading, judged in judgements.items():
        challenge = grading.challenge
        labs = roster(challenge)
        part = {
            "round": repeated(challenge.round, len(labs)),
            "cutoff": repeated(grading.cutoff.name, len(labs)),
            "lab": text(labs),
            "educational": np.full(len(labs), challenge.thresholds.educational),
            **standing(challenge, with_panel(challenge, judged)),
        }
        for name, values in count_calls(grading).items():
            part[name] = with_absent(values, challenge)
        parts.append(part)

    results = stack(parts)
    # For all rounds at once, as the exact intervals are slow per call.
    return results | estimate_accuracy(results)


def _bias_columns(biases: dict[Grading, Bias], own_results: pd.DataFrame) -> Columns:
    parts = [
        {name: with_absent(values, grading.challenge) for name, values in bias.columns.items()}
        for grading, bias in biases.items()
    ]
    columns = stack(parts)
    nothing_reported = np.isnan(columns["gee"]) & (own_results["reported"].to_numpy() == 0)
    columns["gee_note"][nothing_reported] = "No core was reported."
    return columns


def _failed(results: pd.DataFrame) -> dict[str, Troubles]:
    """By round, the unsatisfactory labs."""
    failed: dict[str, dict[str, str]] = defaultdict(dict)
    rows = np.flatnonzero(results["verdict"].array == Verdict.UNSATISFACTORY)
    columns = (results[name].array[rows].tolist() for name in ("round", "lab", "cutoff"))
    for round_name, lab, cutoff in zip(*columns, strict=True):
        failed[round_name].setdefault(lab, cutoff)
    return dict(failed)


def _concerns(
    challenges: Sequence[ChallengeCalls], flags: Sequence[Flag], failed: dict[str, Troubles]
) -> list[Concern]:
    of_round = defaultdict(list)
    for flag in flags:
        of_round[flag.round].append(flag)
    concerns = []
    for challenge in challenges:
        concerns += concerns_of(challenge, of_round[challenge.round], failed.get(challenge.round, {}))
    return concerns


def _flagged(gradings: Sequence[Grading], flags: Sequence[Flag]) -> Mask:
    """Per row of the results: the points that a lab's chart of GEE coefficients marks."""
    charted_rules = (gee.RULE.name, central_read.RULE.name)
    flagged = defaultdict(set)
    for flag in flags:
        if flag.rule in charted_rules:
            flagged[flag.round, flag.cutoff].add(flag.lab)
    marks = []
    for grading in gradings:
        labs = flagged[grading.challenge.round, grading.cutoff.name]
        marks += [lab in labs for lab in roster(grading.challenge)]
    return np.array(marks, dtype=bool)

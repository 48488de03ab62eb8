"""Follow a marker's rounds at each cut-off: leans, drift, protocol groups, peer calibration and quality."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.analysis import tables
from monitor.analysis.columns import Columns
from monitor.analysis.grading.reference import Grading
from monitor.analysis.reuse import Reuse
from monitor.analysis.stored import Checkpoint, Tables
from monitor.analysis.trends.drift import follow_drift
from monitor.analysis.trends.leans import LeansByRound, lean_rows
from monitor.analysis.trends.peer_calibration import calibrate_labs
from monitor.analysis.trends.protocol_groups import WorseGroup, group_rows, protocol_groups, worse_groups
from monitor.analysis.trends.quality import doubtful_rows, quality_row


@dataclass(frozen=True)
class Trends:
    tables: Tables  # whole
    checkpoints: dict[str, Checkpoint]  # by cut-off
    # For the rules, in the fresh rounds.
    drift: dict[Grading, Columns]
    leans: LeansByRound
    worse_groups: dict[Grading, list[WorseGroup]]


def follow_trends(gradings: Sequence[Grading], reuse: Reuse) -> Trends:
    """`gradings` are in the order of their rounds."""
    series_of: dict[str, list[Grading]] = defaultdict(list)  # by cut-off
    worse: dict[Grading, list[WorseGroup]] = {}
    group_parts = []
    quality_parts = []
    doubtful_parts = []
    for grading in gradings:
        if not grading.challenge.labs:
            continue
        so_far = series_of[grading.cutoff.name]
        so_far.append(grading)
        if reuse.is_fresh(grading.challenge):
            groups = protocol_groups(so_far)
            worse[grading] = worse_groups(groups)
            group_parts.append(group_rows(grading, groups, worse[grading]))
            quality_parts.append(quality_row(so_far))
            doubtful_parts.append(doubtful_rows(grading))

    challenges = dict.fromkeys(grading.challenge for grading in gradings)
    counting = [one for one in challenges if one.labs and not one.thresholds.educational]
    leans = LeansByRound(counting)
    lean_parts = [lean_rows(one, leans[one]) for one in counting if reuse.is_fresh(one)]

    drift: dict[Grading, Columns] = {}
    checkpoints = {}
    line_parts = []
    curve_parts = []
    for cutoff, series in series_of.items():
        followed = follow_drift(series, leans, reuse)
        drift |= followed.rows
        if followed.checkpoint:
            checkpoints[cutoff] = followed.checkpoint
        if calibration := calibrate_labs(series):
            line_parts.append(calibration.lines)
            curve_parts.append(calibration.curves)

    drift_parts = [drift[grading] for grading in gradings if grading in drift]
    frames = {
        tables.LEANS.name: reuse.extended(tables.LEANS, lean_parts),
        tables.DRIFT.name: reuse.extended(tables.DRIFT, drift_parts),
        tables.PROTOCOL_GROUPS.name: reuse.extended(tables.PROTOCOL_GROUPS, group_parts),
        tables.ROUND_QUALITY.name: reuse.extended(tables.ROUND_QUALITY, quality_parts),
        tables.DOUBTFUL_CORES.name: reuse.extended(tables.DOUBTFUL_CORES, doubtful_parts),
        tables.PEER_CALIBRATION.name: tables.PEER_CALIBRATION.frame(line_parts),
        tables.PEER_CURVES.name: tables.PEER_CURVES.frame(curve_parts),
    }
    return Trends(frames, checkpoints, drift, leans, worse)

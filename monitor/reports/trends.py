"""Report blocks for drift, likely causes, comparison with peers, and the quality of rounds.

`tables` is always one marker's `MarkerAnalysis.tables`.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from monitor.analysis.columns import read_estimate
from monitor.analysis.packed_tables import rows_where
from monitor.analysis.rules.kinds import Kind
from monitor.analysis.stored import Tables
from monitor.analysis.trends import drift
from monitor.analysis.trends.protocol_groups import SMALLEST_GROUP
from monitor.documents.document import Block, Bullets, Callout, Chart, Heading, Paragraph, Table
from monitor.intake.markers import Marker
from monitor.intake.presets import presets_for
from monitor.reports.marker_words import leaning, sides
from monitor.reports.trend_charts import calibration_chart, drift_chart, quality_chart
from monitor.wording import counted, interval, lab_name, percent, span_of_rounds, the_round

MOST_LISTED, MOST_CHARTED = 25, 3
CAUSES_ARE = "Likely causes. These are leads to check, not findings:"
# With these notes, the round was judged and the lab cleared. With any other, it could not be judged.
CLEARED = (drift.PEERS_MOVED, drift.PUT_RIGHT, drift.ITS_HABIT)
PATTERNS = {
    "erratic": "disagrees with its peers on clear-cut cores of both kinds",
    "loses_strong": "calls cores {negative} that its peers find clearly {positive}",
    "overcalls_clear": "calls cores {positive} that its peers find clearly {negative}",
    "loses_weak": "calls borderline cores {negative} more often than its peers, but agrees on clear ones",
    "overcalls_borderline": "calls borderline cores {positive} more often than its peers, but agrees on "
    "clear ones",
    "in_line": "is in line with its peers",
}


def usual_definition(marker: str) -> Marker:
    """For the words of a marker that is known only by its name."""
    usual = next(iter(presets_for(marker)), Marker(name=marker))
    return usual.model_copy(update={"name": marker})


def trend_blocks(marker: str, tables: Tables) -> list[Block]:
    """For staff: the latest likely causes, the labs that have drifted furthest, and the rounds' quality."""
    if tables["round_quality"].empty:
        return []
    latest = tables["round_quality"]["round"].iloc[-1]
    definition = usual_definition(marker)
    blocks: list[Block] = []
    if len(causes := _where(tables["leads"], round=latest)):
        sentences = [f"{lab_name(lab)}: {text}" for lab, text in causes[["lab", "message"]].to_numpy()]
        more = [f"… and {len(sentences) - MOST_LISTED} more."] if len(sentences) > MOST_LISTED else []
        blocks += [Heading(f"{marker}: leads in {the_round(latest)}"), Paragraph(CAUSES_ARE)]
        blocks.append(Bullets(sentences[:MOST_LISTED] + more))
    drifted = rows_where(tables, "drift", round=latest).dropna(subset="kind")
    furthest = drifted.sort_values("evidence", key=abs, ascending=False).drop_duplicates("lab")
    for lab, cutoff in furthest[["lab", "cutoff"]].head(MOST_CHARTED).to_numpy():
        track = rows_where(tables, "drift", lab=lab, cutoff=cutoff)
        blocks.append(Heading(f"{marker}: drift in {lab_name(lab)}"))
        blocks += _lab(definition, tables, track, lab, cutoff)
    return blocks + quality_blocks(marker, tables)


def lab_trend_blocks(marker: Marker, tables: Tables, lab: str) -> list[Block]:
    """One lab's drift, likely causes and comparison with its peers. They name no other lab and no case."""
    own = {name: rows_where(tables, name, lab=lab) for name in ("drift", "leads")}
    blocks: list[Block] = []
    for cutoff in own["drift"]["cutoff"].unique():
        subject = _subject(marker.name, tables, cutoff)
        track = _where(own["drift"], cutoff=cutoff)
        blocks += [Heading(f"{subject} beside other labs"), *_lab(marker, tables, track, lab, cutoff)]
    if len(own["drift"]) and len(causes := _where(own["leads"], round=own["drift"]["round"].iloc[-1])):
        blocks += [Paragraph(CAUSES_ARE), Bullets(causes["message"].tolist())]
    return blocks


def quality_blocks(marker: str, tables: Tables, round: str | None = None) -> list[Block]:
    """For staff only, as they name cases. `round` defaults to the latest with results."""
    quality = tables["round_quality"]
    rows = quality.tail(1) if round is None else _where(quality, round=round)
    if rows.empty:
        return []
    name = rows["round"].iloc[0]
    blocks: list[Block] = [Heading(f"{marker}: quality of {the_round(name)}"), Paragraph(_lost(rows.iloc[0]))]
    history = _where(quality.loc[: rows.index[-1]], cutoff=rows["cutoff"].iloc[0])
    if len(history) > 1:
        caption = f"{marker}: the share of calls that were uninterpretable, by round."
        blocks.append(Chart(_chart_name("quality", marker), caption, partial(quality_chart, history)))
    for _, row in _where(quality, round=name).iterrows():
        subject, key = _subject(marker, tables, row["cutoff"]), {"round": name, "cutoff": row["cutoff"]}
        blocks += _doubtful(subject, _where(tables["doubtful_cores"], **key))
        blocks += _repeatability(subject, row)
        blocks += _groups(subject, usual_definition(marker), rows_where(tables, "protocol_groups", **key))
    return blocks


def _lab(marker: Marker, tables: Tables, track: pd.DataFrame, lab: str, cutoff: str) -> Iterator[Block]:
    """`track` is the lab's rows of `drift` at this cut-off."""
    subject = _subject(marker.name, tables, cutoff)
    negative, positive = sides(marker)
    yield _finding(marker, track)
    if track["evidence"].notna().any():
        rate = track["false_alarms"].iloc[-1]
        caption = (
            f"{subject}: evidence of drift, added up over rounds. A diamond marks a flagged round, and a gap "
            "one that was not judged or that the reference explains. A healthy lab passes the limit in "
            f"about {100 * rate:.2g}% of rounds (1 in {1 / rate:,.0f})."
        )
        name = _chart_name("drift", marker.name, lab, cutoff)
        yield Chart(name, caption, partial(drift_chart, track, (negative, positive)))
    for _, line in rows_where(tables, "lab_calibration", lab=lab, cutoff=cutoff).iterrows():
        yield from _beside_peers(line, negative, positive)
        curve = rows_where(tables, "lab_curves", lab=lab, cutoff=cutoff)
        caption = (
            f"{subject}: the lab's calls beside its peers'. Below the diagonal, it calls cores {negative} "
            f"that they call {positive}."
        )
        name = _chart_name("calibration", marker.name, lab, cutoff)
        yield Chart(name, caption, partial(calibration_chart, curve, line, positive))


def _finding(marker: Marker, track: pd.DataFrame) -> Callout:
    last = track.iloc[-1]
    if last["note"] in CLEARED:
        return Callout(f"No drift is flagged in {the_round(last['round'])}. {last['note']}")
    if pd.notna(last["note"]):
        return Callout(f"Drift was not judged in {the_round(last['round'])}. {last['note']}")
    if pd.notna(last["kind"]):
        way = leaning(marker, low=last["kind"] == Kind.UNDER_STAINING)
        if last["since"] == last["first_round"]:  # there was no earlier state to drift from
            return Callout(f"The lab has been reporting {way} from its first round, {last['since']}.", "bad")
        return Callout(
            f"The lab has drifted into reporting {way}, since about {the_round(last['since'])}.", "bad"
        )
    flagged = track.dropna(subset="kind")
    if flagged.empty:
        return Callout(f"No drift is flagged as of {the_round(last['round'])}.", "good")
    way = leaning(marker, low=flagged["kind"].iloc[-1] == Kind.UNDER_STAINING)
    return Callout(
        f"No drift is flagged in {the_round(last['round'])}. The last flag was in "
        f"{the_round(flagged['round'].iloc[-1])}, for reporting {way}."
    )


def _beside_peers(line: pd.Series, negative: str, positive: str) -> Iterator[Block]:
    span = span_of_rounds(line["first_round"], line["last_round"])
    pattern = PATTERNS[line["pattern"]].format(negative=negative, positive=positive)
    yield Paragraph(f"Over {span}, the lab {pattern}.")
    rows = [
        [
            "Intercept",
            interval(read_estimate(line, "intercept")),
            f"0 matches the peers. Less means fewer cores called {positive}.",
        ],
        [
            "Slope",
            interval(read_estimate(line, "slope")),
            line["slope_note"]
            if pd.notna(line["slope_note"])
            else f"Well under 1 means that {positive} and {negative} cores are poorly told apart.",
        ],
    ]
    yield Table(["Fitted curve", "Value (95% interval)", "How to read it"], rows)


def _lost(row: pd.Series) -> str:
    reference = row["reference_uninterpretable"]
    beside = "" if pd.isna(reference) else f", and {percent(reference)} of the reference's"
    return f"Uninterpretable: {percent(row['labs_uninterpretable'])} of the labs' calls{beside}."


def _doubtful(subject: str, cores: pd.DataFrame) -> Iterator[Block]:
    if cores.empty:
        yield Paragraph(f"{subject}: there is no core on which most labs disagree with the reference.")
        return
    yield Callout(
        f"{subject}: most labs disagree with the reference on {counted(len(cores), 'core')}. Review the "
        "reference there; if it stands, the labs share a fault.",
        "warning",
    )
    rows = [
        [one.core, one.case, one.reference, f"{one.disagreeing} of {one.labs}"] for one in cores.itertuples()
    ]
    yield Table(["Core", "Case", "Reference", "Labs that disagree"], rows)


def _repeatability(subject: str, row: pd.Series) -> Iterator[Block]:
    if row["repeated_calls"]:
        reference = row["reference_repeatability"]
        beside = "" if pd.isna(reference) else f" The reference repeated its own on {percent(reference, 0)}."
        yield Paragraph(
            f"{subject}: on {counted(row['reused_cases'], 'case')} used before, labs repeated their earlier "
            f"call {percent(row['labs_repeatability'])} of the time "
            f"({counted(row['repeated_calls'], 'pair')}).{beside}"
        )


def _groups(subject: str, marker: Marker, groups: pd.DataFrame) -> Iterator[Block]:
    rows = [
        [
            f"{one.field.capitalize()} {one.value}",
            str(one.labs),
            percent(one.false_negative_share),
            percent(one.false_positive_share),
            "" if pd.isna(one.kind) else one.kind.replace("_", "-"),
        ]
        for one in groups.sort_values("kind", kind="stable").head(MOST_LISTED).itertuples()
    ]
    if rows:
        caption = (
            f"{subject}: recent errors by protocol. Groups of under {SMALLEST_GROUP} labs are not shown."
        )
        errors = [f"Wrongly {word}" for word in sides(marker)]
        yield Table(["Group", "Labs", *errors, "Flagged as"], rows, caption)


def _where(table: pd.DataFrame, **values: str) -> pd.DataFrame:
    matches = [np.asarray(table[column].array == value) for column, value in values.items()]
    return table.take(np.flatnonzero(np.all(matches, axis=0)))


def _subject(marker: str, tables: Tables, cutoff: str) -> str:
    return f"{marker} ({cutoff})" if tables["round_quality"]["cutoff"].nunique() > 1 else marker


def _chart_name(*parts: str) -> str:
    """Readable and safe as a file name; the digest keeps "2+" and "2-" apart."""
    digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:6]
    return f"{re.sub(r'[^a-z0-9]+', '-', ' '.join(parts).lower())[:60].strip('-')}-{digest}"

"""Recompute what was published from its frozen inputs, and name every difference."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from monitor.analysis.stored import FORMAT, MarkerAnalysis
from monitor.jsonable import jsonable
from monitor.program.core.service import Service
from monitor.program.publishing import publications, snapshots
from monitor.program.publishing.published_reports import checksum
from monitor.program.rounds import frozen_calls
from monitor.program.rounds.challenges import read_calls
from monitor.program.rounds.counting import in_order
from monitor.program.tables.publications import Publication, PublishedChallenge, Report, Snapshot
from monitor.program.tables.rounds import Challenge, ProgramMarker, Round, RoundState
from monitor.reports.publication.facts import Facts
from monitor.reports.publication.findings import RoundFindings, verdicts_of
from monitor.wording import lab_name

TOLERANCE = 1e-6  # another machine's linear algebra differs in the last digits


@dataclass(frozen=True)
class Check:
    subject: str
    differences: list[str]
    notes: list[str] = field(default_factory=list)


def verify(service: Service) -> Iterator[Check]:
    """Each publication is read in a transaction of its own, so that a long run holds nothing up."""
    with service.read() as session:
        rounds = in_order(session.scalars(select(Round).filter_by(state=RoundState.PUBLISHED)))
        issued = [one.id for round_ in rounds for one in reversed(publications.issued(session, round_.id))]
    for publication_id in issued:
        with service.read() as session:
            publication = session.get_one(Publication, publication_id)
            subject = f"Round {publication.round.name}, {publication.code}"
            yield Check(subject, _collect(_publication(session, publication)))
    with service.read() as session:
        for snapshot in snapshots.newest(session):
            if snapshot.publication_id is None and snapshot.inputs["own"]:
                marker = session.get_one(ProgramMarker, snapshot.analysis.marker_id)
                yield Check(
                    f"{marker.name} history since the last import", _collect(_history(session, snapshot))
                )
        if rounds:
            yield _live_results(session)


def _collect(differences: Iterator[str]) -> list[str]:
    try:
        return list(differences)
    except frozen_calls.Damaged as error:
        return [str(error)]


def _publication(session: Session, publication: Publication) -> Iterator[str]:
    stored = [one for one in snapshots.of_publication(session, publication.id) if one.inputs["own"]]
    facts = Facts.model_validate(publication.facts)
    challenge_calls = frozen_calls.load(session, snapshots.cited([one.inputs for one in stored]))
    fitted = [analysis for one in stored if (analysis := snapshots.fit(one.inputs, challenge_calls))]
    if lost := facts.markers.keys() - {analysis.marker for analysis in fitted}:
        yield f"The snapshot of {', '.join(sorted(lost))} is missing."
        return
    findings = RoundFindings(facts, challenge_calls.values(), fitted)
    missing = dict.fromkeys([None, *facts.labs])
    query = select(Report).filter_by(publication_id=publication.id).options(undefer("*"))
    for report in session.scalars(query.order_by(Report.id).execution_options(yield_per=20)):
        lab = report.lab.code if report.lab else None
        missing.pop(lab, None)
        again = findings.summary() if lab is None else findings.of_lab(lab)
        if checksum(report) != report.checksum:
            yield f"{_name(lab)}: the stored report is not the one that was issued."
        yield from _compare(f"{_name(lab)}, listed verdict", report.verdicts, verdicts_of(again))
        yield from _compare(_name(lab), report.findings, jsonable(again))
    yield from (f"{_name(lab)}: the report is missing." for lab in missing)
    for snapshot, analysis in zip(stored, fitted, strict=True):
        yield from _analysis(snapshot, analysis)


def _history(session: Session, snapshot: Snapshot) -> Iterator[str]:
    challenge_calls = frozen_calls.load(session, snapshots.cited([snapshot.inputs]))
    if again := snapshots.fit(snapshot.inputs, challenge_calls):
        yield from _analysis(snapshot, again)


def _analysis(snapshot: Snapshot, again: MarkerAnalysis) -> Iterator[str]:
    """The tables behind labs' history pages. No page shows those that an older release laid out."""
    if snapshot.inputs["format"] != FORMAT:
        return
    try:
        stored = MarkerAnalysis.from_bytes(snapshot.analysis.content)
    except (ValueError, zipfile.BadZipFile) as error:
        yield f"The stored analysis of {again.marker} cannot be read: {error}"
        return
    for name, table in stored.tables.items():
        yield from _compare_tables(
            f"{again.marker} history, {name}", table, again.tables.get(name, pd.DataFrame())
        )


def _live_results(session: Session) -> Check:
    """A change made through the product replaces the challenge's stamp. One made behind its back does not."""
    check = Check("Results in the database, against what was published", [])
    for published, challenge in session.execute(select(PublishedChallenge, Challenge).join(Challenge)).all():
        if frozen_calls.freeze(read_calls(session, challenge)).digest != published.digest:
            title = f"{challenge.marker.name}, round {challenge.round.name}"
            if published.stamp == challenge.stamp:
                check.differences.append(f"{title}: the results changed, and Stainwatch did not change them.")
            else:
                check.notes.append(f"{title}: staff have made changes that await an amendment.")
    return check


def _name(lab: str | None) -> str:
    return "Summary" if lab is None else lab_name(lab)


def _compare(where: str, stored: Any, again: Any) -> Iterator[str]:
    """A field that a later release added is no difference."""
    if isinstance(stored, dict) and isinstance(again, dict):
        for key, value in stored.items():
            yield from _compare(f"{where}, {key}", value, again.get(key))
    elif isinstance(stored, list) and isinstance(again, list):
        if len(stored) != len(again):
            yield f"{where}: {len(stored)} rows were published, and {len(again)} recomputed."
            return
        for old, new in zip(stored, again, strict=True):
            yield from _compare(f"{where} ({_keys(old)})", old, new)
    elif not _same(stored, again):
        yield f"{where}: published {stored!r}, recomputed {again!r}."


def _compare_tables(name: str, stored: pd.DataFrame, again: pd.DataFrame) -> Iterator[str]:
    """Finds the rows that differ a column at a time, since a history has up to 100,000 of them."""
    if stored.shape != again.shape:
        yield f"{name}: the stored table has shape {stored.shape}, and the recomputed one {again.shape}."
        return
    differs = np.zeros(len(stored), dtype=bool)
    for column, values in stored.items():
        if column == "evidence" and values.dtype.kind != "f":
            continue  # a flag's figures as JSON text, whose last digits can differ between machines
        if values.dtype.kind == "f":
            differs |= ~np.isclose(values, again[column], TOLERANCE, TOLERANCE, equal_nan=True)
        else:
            differs |= ((values != again[column]) & (values.notna() | again[column].notna())).to_numpy()
    yield from _compare(name, jsonable(stored[differs]), jsonable(again[differs]))


def _keys(row: dict[str, Any]) -> str:
    return " ".join(str(row[key]) for key in ("round", "marker", "lab", "cutoff", "core") if row.get(key))


def _same(stored: Any, again: Any) -> bool:
    if isinstance(stored, float) and isinstance(again, float):
        return math.isclose(stored, again, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return bool(stored == again)
